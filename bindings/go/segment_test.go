package cachebudget

import (
	"sync/atomic"
	"testing"
	"unsafe"
)

// The writer follows the daemon's protocol, and puts one count at both ends of a copy. Any mixture of
// two copies is in bounds, so only the sequence can keep it out.
func TestNoReadIsTorn(t *testing.T) {
	const budgetSize = uint32(unsafe.Sizeof(rawBudget{}))
	memory := struct {
		header rawHeader
		copies [2][budgetSize / 4]uint32
	}{header: rawHeader{magic: segmentMagic, version: oldestVersion, headerSize: 48, copySize: budgetSize,
		budgetSize: budgetSize}}

	write := func(count uint32) {
		level := rawLevel{1, 1, 1, 1, 1, 1, 1, 64, count, 0}
		next := rawBudget{threads: 1, threadsCeil: 1, cpus: 1, cores: 1, fill: 70, local: 1, last: 1,
			levels: [4]rawLevel{level, level, level, level}}
		to := &memory.copies[(atomic.LoadUint32(&memory.header.sequence)+1)&1]
		for i, word := range (*[budgetSize / 4]uint32)(unsafe.Pointer(&next)) {
			atomic.StoreUint32(&to[i], word)
		}
		atomic.AddUint32(&memory.header.sequence, 1)
	}

	var done atomic.Bool
	write(1)
	go func() {
		for i := uint32(0); i < 200000; i++ {
			write(i)
		}
		done.Store(true)
	}()
	for last := false; !last; {
		last = done.Load()
		g, err := segment(bytesOf(&memory)).read()
		// While the writer never pauses, a read may run out of attempts.
		if err != nil && last || err == nil && g.budget.L1d.Ways != g.budget.L4.Ways {
			t.Fatalf("%v, %+v", err, g)
		}
	}
}
