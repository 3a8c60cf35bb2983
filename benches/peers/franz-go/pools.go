package main

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// freeList keeps things for reuse. Unlike sync.Pool, it keeps them through garbage collections.
type freeList[T any] struct {
	lock  sync.Mutex
	items []T
}

// get returns the zero value if the list is empty.
func (list *freeList[T]) get() (item T) {
	list.lock.Lock()
	if last := len(list.items) - 1; last >= 0 {
		item, list.items = list.items[last], list.items[:last]
	}
	list.lock.Unlock()
	return item
}

func (list *freeList[T]) put(item T) {
	list.lock.Lock()
	list.items = append(list.items, item)
	list.lock.Unlock()
}

// pools lends the consumer all that it can borrow. The consumer grows a slice that is too short.
type pools struct {
	records freeList[[]kgo.Record]
	bytes   freeList[[]byte]
}

func (p *pools) GetRecords(int) []kgo.Record     { return p.records.get() }
func (p *pools) PutRecords(records []kgo.Record) { p.records.put(records) }

func (p *pools) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte { return p.bytes.get() }
func (p *pools) PutDecompressBytes(bytes []byte)                            { p.bytes.put(bytes) }
