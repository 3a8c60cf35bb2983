package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sys/unix"
)

const (
	interval        = 100 * time.Microsecond
	leadInRecords   = 5000
	pacedValueBytes = 100
)

// By default it is idempotent, with acks=all.
func produce(job job) (string, error) {
	// It would otherwise use snappy. A later option wins.
	options := []kgo.Opt{kgo.ProducerBatchCompression(kgo.NoCompression())}
	client, err := kgo.NewClient(append(options, job.options...)...)
	if err != nil {
		return "", err
	}
	var spare freeList[*kgo.Record]
	acknowledged := func(record *kgo.Record, err error) {
		if err != nil {
			log.Fatal(err)
		}
		spare.put(record)
	}
	sent := 0
	send := func(value []byte) {
		record := spare.get()
		if record == nil {
			record = new(kgo.Record)
		}
		*record = kgo.Record{Topic: job.topic, Value: value}
		client.Produce(context.Background(), record, acknowledged)
		sent++
	}
	source := writeLines
	if job.mode == "pace" {
		source = paceStamps
	}
	if err := source(job, send); err != nil {
		return "", err
	}
	return fmt.Sprintf("records=%d", sent), client.Flush(context.Background())
}

func writeLines(job job, send func([]byte)) error {
	text, err := os.ReadFile(job.valuesFile)
	if err != nil {
		return err
	}
	lines := bytes.Split(bytes.TrimSuffix(text, []byte("\n")), []byte("\n"))
	for index := range job.records {
		send(lines[index%len(lines)])
	}
	return nil
}

// paceStamps waits on a kernel timer, because time.Sleep rounds up to a millisecond.
func paceStamps(job job, send func([]byte)) error {
	descriptor, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK)
	if err != nil {
		return err
	}
	timer := os.NewFile(uintptr(descriptor), "timer")
	defer timer.Close()
	due, period := time.Now(), unix.NsecToTimespec(interval.Nanoseconds())
	schedule := unix.ItimerSpec{Value: period, Interval: period}
	if err := unix.TimerfdSettime(descriptor, 0, &schedule, nil); err != nil {
		return err
	}
	var ticks [8]byte
	for index := range leadInRecords + job.records {
		for time.Now().Before(due) {
			if _, err := timer.Read(ticks[:]); err != nil {
				return err
			}
		}
		due = due.Add(interval)
		value := make([]byte, pacedValueBytes)
		if index >= leadInRecords {
			binary.LittleEndian.PutUint64(value, uint64(time.Now().UnixNano()))
		}
		send(value)
	}
	return nil
}
