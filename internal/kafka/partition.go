package kafka

import "iter"

// Partition names one partition of a topic.
type Partition struct {
	Topic  string
	Number int32
}

// Offsets has an offset for each of some partitions, of any number of topics.
type Offsets map[Partition]int64

// OffsetsOn converts the offsets of one topic.
func OffsetsOn(topic string, byNumber map[int32]int64) Offsets {
	offsets := make(Offsets, len(byNumber))
	for number, offset := range byNumber {
		offsets[Partition{topic, number}] = offset
	}
	return offsets
}

// list returns the offsets of one topic's first partitions, by number.
func (o Offsets) list() []int64 {
	list := make([]int64, len(o))
	for partition, offset := range o {
		list[partition.Number] = offset
	}
	return list
}

// PartitionsOf lists the partitions of the described topic.
func (info TopicInfo) PartitionsOf(topic string) []Partition {
	list := make([]Partition, info.Partitions)
	for number := range list {
		list[number] = Partition{topic, int32(number)}
	}
	return list
}

func byTopic(partitions iter.Seq[Partition]) map[string][]int32 {
	numbers := map[string][]int32{}
	for partition := range partitions {
		numbers[partition.Topic] = append(numbers[partition.Topic], partition.Number)
	}
	return numbers
}
