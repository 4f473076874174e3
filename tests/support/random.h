/* A seeded generator (splitmix64), so that a property test runs the same everywhere. */
#pragma once

#include <stdint.h>

static inline uint64_t random_next(uint64_t *seed) {
    uint64_t z = *seed += UINT64_C(0x9e3779b97f4a7c15);

    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    return z ^ z >> 31;
}

/* From `least` to `most`, both included. */
static inline unsigned random_in(uint64_t *seed, unsigned least, unsigned most) {
    return least + (unsigned)(random_next(seed) % (most - least + UINT64_C(1)));
}
