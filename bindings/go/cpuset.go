package cachebudget

import "math/bits"

// In a cpuSet, CPU n is bit n % 64 of word n / 64.
type cpuSet [maxCPUs / 64]uint64

func (s *cpuSet) count() (count int) {
	for _, word := range s {
		count += bits.OnesCount64(word)
	}
	return count
}

func (s *cpuSet) addIf(condition bool, cpu uint32) {
	if condition {
		s[cpu/64] |= 1 << (cpu % 64)
	}
}

func (s cpuSet) without(other *cpuSet) cpuSet {
	for i := range s {
		s[i] &^= other[i]
	}
	return s
}

// narrowed is the part of s that is in the affinity. If there is none, the affinity is believed.
func (s cpuSet) narrowed(affinity *cpuSet) cpuSet {
	for i := range s {
		s[i] &= affinity[i]
	}
	if s == (cpuSet{}) {
		return *affinity
	}
	return s
}
