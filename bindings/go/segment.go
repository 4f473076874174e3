package cachebudget

// Reads a segment, as docs/architecture.md specifies.

import (
	"sync/atomic"
	"unsafe"
)

const (
	segmentMagic   = 0x47534243
	oldestVersion  = 2
	maxSegmentSize = 2 << 20
	maxCPUs        = 8192
	maxCacheSize   = 1 << 40
	readAttempts   = 1000
)

// These mirror cachebudget.h and cachebudget-segment.h.
type (
	rawHeader struct {
		magic, version, headerSize, copySize                     uint32
		budgetSize, limitsSize, policySize, machineSize, cpuSize uint32
		cpuCapacity, sequence, heartbeat                         uint32
	}
	rawLevel struct {
		budget, size, perCPU, perCore, total, reach uint64
		instances, line, ways, guessed              uint32
	}
	rawBudget struct {
		_                                       uint64
		_, threads, threadsCeil, _, cpus, cores uint32
		fill, guesses                           uint32
		quotaUS, periodUS, local, last          uint64
		levels                                  [4]rawLevel
	}
	rawLimits struct {
		_, _ uint64
		_, _ uint32
		cpus cpuSet
	}
	rawPolicy struct{ _, maxThreads uint32 }
	rawCPU    struct {
		online   uint16
		_        [5]uint16
		isolated uint32
	}
)

// A segment is memory that the daemon may be writing. It starts on a word, and holds a header.
type segment []byte

// A group is what a segment says of the process's cgroup.
type group struct {
	budget           Budget
	cpuset, isolated cpuSet
}

// capThreads allows a thread for each of the CPUs that are not isolated, or for each if all are.
func (g *group) capThreads(cpus cpuSet) {
	if balanced := cpus.without(&g.isolated); balanced.count() > 0 {
		cpus = balanced
	}
	g.budget.capThreads(cpus.count())
}

func (s segment) header() *rawHeader {
	return (*rawHeader)(unsafe.Pointer(&s[0]))
}

func (s segment) heartbeat() uint32 {
	return atomic.LoadUint32(&s.header().heartbeat)
}

func bytesOf[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}

// takePart copies a struct that another version may have made longer or shorter. Every load is
// atomic, since Go has no other way to keep it before the next load of the sequence.
func takePart[T any](s segment, offset, size uint32) (part T) {
	to := bytesOf(&part)
	for done := uint32(0); done < size && int(done) < len(to); {
		at := offset + done
		word := atomic.LoadUint32((*uint32)(unsafe.Pointer(&s[at&^3])))
		bytes := bytesOf(&word)[at&3:]
		if left := size - done; left < uint32(len(bytes)) {
			bytes = bytes[:left]
		}
		done += uint32(copy(to[done:], bytes))
	}
	return part
}

func (h *rawHeader) fits(size int) bool {
	parts := uint64(h.budgetSize) + uint64(h.limitsSize) + uint64(h.policySize) +
		uint64(h.machineSize) + uint64(h.cpuSize)*uint64(h.cpuCapacity)
	return h.magic == segmentMagic && h.version >= oldestVersion && uintptr(h.headerSize) >= unsafe.Sizeof(*h) &&
		h.cpuCapacity <= maxCPUs && parts <= uint64(h.copySize) &&
		uint64(h.headerSize)+2*uint64(h.copySize) <= uint64(size)
}

func (s segment) read() (*group, error) {
	// The sizes are checked and used in a private copy, which no writer can change in between.
	layout := takePart[rawHeader](s, 0, uint32(len(s)))
	if !layout.fits(len(s)) {
		return nil, errBadSegment
	}
	for attempt := 0; attempt < readAttempts; attempt++ {
		seen := atomic.LoadUint32(&s.header().sequence)
		g, err := s.takeCopy(&layout, layout.headerSize+seen&1*layout.copySize)
		if atomic.LoadUint32(&s.header().sequence) == seen {
			return g, err
		}
	}
	return nil, errBadSegment
}

// What takeCopy reads may be torn, so it trusts no value beyond keeping within the copy.
func (s segment) takeCopy(layout *rawHeader, offset uint32) (*group, error) {
	next := func(size uint32) (segment, uint32, uint32) {
		offset += size
		return s, offset - size, size
	}
	budget := takePart[rawBudget](next(layout.budgetSize))
	limits := takePart[rawLimits](next(layout.limitsSize))
	policy := takePart[rawPolicy](next(layout.policySize))
	cpuCount := takePart[uint32](next(layout.machineSize))
	if !budget.inBounds() || cpuCount > layout.cpuCapacity {
		return nil, errBadSegment
	}

	g, online := &group{budget: budget.unpack(), cpuset: limits.cpus}, cpuSet{}
	for number := uint32(0); number < cpuCount; number++ {
		cpu := takePart[rawCPU](next(layout.cpuSize))
		online.addIf(cpu.online != 0, number)
		g.isolated.addIf(cpu.isolated != 0, number)
	}
	g.capThreads(g.cpuset.narrowed(&online))
	if 0 < policy.maxThreads && policy.maxThreads < maxCPUs {
		g.budget.capThreads(int(policy.maxThreads))
	}
	return g, nil
}

func (raw *rawBudget) unpack() Budget {
	budget := Budget{
		Guesses: Guesses(raw.guesses), Threads: int(raw.threads), ThreadsCeil: int(raw.threadsCeil),
		CPUs: int(raw.cpus), Fill: int(raw.fill), Local: raw.local, Last: raw.last,
		L1d: raw.levels[0].unpack(), L2: raw.levels[1].unpack(),
		L3: raw.levels[2].unpack(), L4: raw.levels[3].unpack(),
	}
	if raw.quotaUS != 0 {
		budget.Quota = float64(raw.quotaUS) / float64(raw.periodUS)
	}
	return budget
}

func (l *rawLevel) unpack() Level {
	return Level{l.budget, l.size, l.perCPU, l.perCore, l.total, l.reach,
		int(l.instances), int(l.line), int(l.ways), l.guessed != 0}
}

func (b *rawBudget) inBounds() bool {
	for _, l := range b.levels {
		if (l.size == 0) != (l.instances == 0) || (l.size == 0) != (l.line == 0) ||
			l.instances > b.cpus || l.size > maxCacheSize || l.total > l.reach ||
			!ascending(l.budget, l.perCPU, l.perCore, l.size, l.reach, uint64(l.instances)*maxCacheSize) {
			return false
		}
	}
	return ascending(1, b.threads, b.threadsCeil, b.cpus, maxCPUs) &&
		ascending(1, b.cores, b.cpus) && ascending(1, b.fill, 100) &&
		ascending(1, b.local, maxCacheSize) && ascending(1, b.last, maxCacheSize) &&
		b.levels[0].size != 0 && b.levels[1].size != 0 && (b.quotaUS == 0) == (b.periodUS == 0)
}

func ascending[T uint32 | uint64](values ...T) bool {
	for i := 1; i < len(values); i++ {
		if values[i-1] > values[i] {
			return false
		}
	}
	return true
}
