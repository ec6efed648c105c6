import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Reads a topic of one partition, and prints what it saw as JSON. Arguments: brokers, topic, and any name=value settings. */
public class Consume {
    public static void main(String[] args) {
        Properties settings = new Properties();
        settings.put("bootstrap.servers", args[0]);
        settings.put("group.id", UUID.randomUUID().toString());
        settings.put("auto.offset.reset", "earliest");
        for (String setting : Arrays.copyOfRange(args, 2, args.length)) {
            settings.put(setting.split("=")[0], setting.split("=")[1]);
        }
        TopicPartition partition = new TopicPartition(args[1], 0);
        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            consumer.assign(List.of(partition));
            long end = consumer.endOffsets(List.of(partition)).get(partition), next = 0, records = 0, gaps = 0;
            Set<String> keys = new HashSet<>();
            while (consumer.position(partition) < end) {
                for (var record : consumer.poll(Duration.ofMillis(100))) {
                    records++;
                    gaps += record.offset() > next ? 1 : 0;
                    next = record.offset() + 1;
                    keys.add(record.key());
                }
            }
            consumer.commitSync();
            long committed = consumer.committed(Set.of(partition)).get(partition).offset();
            System.out.printf("{\"records\":%d,\"keys\":%d,\"gaps\":%d,\"lagByRecord\":%d,\"lagByPosition\":%d}%n",
                records, keys.size(), gaps, end - next, end - committed);
        }
    }
}
