package main

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
)

// By default it checks CRCs and reads uncommitted, and a group commits and starts at the start.
func consume(job job) (string, error) {
	options := job.options
	switch job.mode {
	case "group":
		options = append(options, kgo.ConsumerGroup(job.group), kgo.ConsumeTopics(job.topic))
	case "share":
		options = append(options, kgo.ShareGroup(job.group), kgo.ConsumeTopics(job.topic))
	default:
		options = append(options, assignment(job))
	}
	if job.pooled {
		options = append(options, kgo.WithPools(new(pools)))
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return "", err
	}
	sink := sink{listening: job.mode == "listen"}
	for sink.records < job.records {
		fetches := client.PollFetches(context.Background())
		if err := fetches.Err(); err != nil {
			return "", err
		}
		fetches.EachPartition(func(partition kgo.FetchTopicPartition) {
			for _, record := range partition.Records {
				sink.add(record.Key, record.Value)
				if job.pooled {
					record.Recycle()
				}
			}
		})
	}
	if job.mode == "share" {
		// Each poll has accepted the records of the one before.
		client.MarkAcks(kgo.AckAccept)
		err = client.FlushAcks(context.Background())
	}
	return sink.result(), err
}

func assignment(job job) kgo.Opt {
	start := kgo.NewOffset().AtStart()
	if job.mode == "listen" {
		start = kgo.NewOffset().AtEnd()
	}
	offsets := map[int32]kgo.Offset{}
	for partition := range int32(job.partitions) {
		offsets[partition] = start
	}
	return kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{job.topic: offsets})
}
