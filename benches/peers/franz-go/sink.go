package main

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"time"
)

// sink computes the same as ../peer/src/sink.rs.
type sink struct {
	listening bool
	records   int
	checksum  uint64
	delays    []int64
}

func (sink *sink) add(key, value []byte) {
	if !sink.listening {
		sink.checksum += bits.RotateLeft64(sum(key), 1) + sum(value)
		sink.records++
	} else if sent := int64(binary.LittleEndian.Uint64(value)); sent != 0 {
		sink.delays = append(sink.delays, time.Now().UnixNano()-sent)
		sink.records++
	}
}

func (sink *sink) result() string {
	if !sink.listening {
		return fmt.Sprintf("records=%d checksum=%016x", sink.records, sink.checksum)
	}
	slices.Sort(sink.delays)
	p50, p99 := sink.delays[sink.records*50/100], sink.delays[sink.records*99/100]
	return fmt.Sprintf("records=%d p50=%d p99=%d", sink.records, p50, p99)
}

func sum(bytes []byte) uint64 {
	if bytes == nil {
		return 0
	}
	word := binary.LittleEndian.Uint64
	total := uint64(len(bytes)) + 1
	// Unrolled, because the Go compiler does not vectorise as the others do.
	for ; len(bytes) >= 32; bytes = bytes[32:] {
		total += word(bytes) + word(bytes[8:]) + word(bytes[16:]) + word(bytes[24:])
	}
	for ; len(bytes) >= 8; bytes = bytes[8:] {
		total += word(bytes)
	}
	for _, tail := range bytes {
		total += uint64(tail)
	}
	return total
}
