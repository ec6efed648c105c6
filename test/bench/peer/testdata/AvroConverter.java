package io.confluent.connect.avro;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.apicurio.registry.serde.avro.NonRecordContainer;
import io.apicurio.registry.utils.converter.avro.AvroData;
import io.apicurio.registry.utils.converter.avro.AvroDataConfig;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.reflect.Field;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Map;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaAndValue;
import org.apache.kafka.connect.errors.DataException;
import org.apache.kafka.connect.storage.Converter;

/**
 * Stands in for Confluent's converter, which is not on Maven Central. This is not Confluent's code. It has that class's name,
 * so that one configuration serves both Debezium and Heaviside.
 *
 * <p>Apicurio's fork of Confluent's AvroData makes the schema and the record, and Avro's own encoder writes the bytes.
 * As in Confluent's converter, a record costs a look-up of its Avro schema, its id and its writer, and no request.
 * Subjects are named after topics. One task uses an instance, so nothing is locked.
 */
public class AvroConverter implements Converter {
    private record Registered(byte[] header, GenericDatumWriter<Object> writer) {}

    private static final ObjectMapper JSON = new ObjectMapper();

    private final Map<String, Map<org.apache.avro.Schema, Registered>> byTopic = new HashMap<>();
    private final ByteArrayOutputStream output = new ByteArrayOutputStream();
    private final BinaryEncoder encoder = EncoderFactory.get().directBinaryEncoder(output, null);
    private AvroData avroData;
    private String registry;
    private String subjectSuffix;

    @Override
    public void configure(Map<String, ?> properties, boolean isKey) {
        avroData = new AvroData(new AvroDataConfig(properties));
        registry = (String) properties.get("schema.registry.url");
        subjectSuffix = isKey ? "-key" : "-value";
        // The fork has the code for these properties, but does not read them.
        setFlag("ignoreDefaultForNullables", properties.get("ignore.default.for.nullables"));
        setFlag("scrubInvalidNames", properties.get("scrub.invalid.names"));
    }

    private void setFlag(String name, Object value) {
        try {
            Field flag = AvroData.class.getDeclaredField(name);
            flag.setAccessible(true);
            flag.set(avroData, "true".equals(value));
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    @Override
    public byte[] fromConnectData(String topic, Schema schema, Object value) {
        Object datum = avroData.fromConnectData(schema, value);
        if (datum == null) {
            return null;
        }
        if (datum instanceof NonRecordContainer<?> container) {
            datum = container.getValue();
        }
        org.apache.avro.Schema avroSchema = avroData.fromConnectSchema(schema);
        Registered registered = byTopic.computeIfAbsent(topic, name -> new IdentityHashMap<>())
                .computeIfAbsent(avroSchema, unknown -> register(topic + subjectSuffix, unknown));
        output.reset();
        output.writeBytes(registered.header());
        try {
            if (avroSchema.getType() == org.apache.avro.Schema.Type.BYTES) {
                output.writeBytes(((ByteBuffer) datum).array());
            } else {
                registered.writer().write(datum, encoder);
            }
        } catch (IOException e) {
            throw new DataException(e);
        }
        return output.toByteArray();
    }

    private Registered register(String subject, org.apache.avro.Schema schema) {
        try {
            HttpRequest request = HttpRequest.newBuilder(URI.create(registry + "/subjects/" + subject + "/versions"))
                    .version(HttpClient.Version.HTTP_1_1)
                    .header("Content-Type", "application/vnd.schemaregistry.v1+json")
                    .POST(HttpRequest.BodyPublishers.ofString(JSON.writeValueAsString(Map.of("schema", schema.toString()))))
                    .build();
            HttpResponse<String> answer = HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString());
            if (answer.statusCode() != 200) {
                throw new DataException("the registry has refused " + subject + ": " + answer.body());
            }
            int id = JSON.readTree(answer.body()).get("id").intValue();
            return new Registered(ByteBuffer.allocate(5).put((byte) 0).putInt(id).array(), new GenericDatumWriter<>(schema));
        } catch (IOException | InterruptedException e) {
            throw new DataException(e);
        }
    }

    @Override
    public SchemaAndValue toConnectData(String topic, byte[] value) {
        throw new UnsupportedOperationException("this converter is only for source connectors");
    }
}
