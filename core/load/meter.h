/* Turns readings of a process's threads into what they waited, and what its pools' calls cost. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* How long threads have run, and how long they have waited to. */
struct thread_times {
    uint64_t ran_ns, waited_ns;
};

struct reading {
    struct thread_times all, caller; /* zeros if they are unknown */
    long caller_id;
    uint32_t calls; /* into the pools; it may wrap */
};

/* Of recent calls: how many, the CPU time of their teams, and how long they took. */
struct calls {
    float count, cpu_ms, busy_ms;
};

struct meter {
    uint64_t read_ns; /* 0 if there is no reading to compare with */
    struct reading reading;
    struct thread_times window; /* what has not been judged yet */
    struct calls free;          /* as if they had run on the share */
    struct calls crowded;       /* these had threads above the share, which waited */
};

/* A stretch of work, without the pauses in it. */
struct window {
    float length_ms;
    float waiting; /* in threads */
    bool is_crowded;
};

/* Adds what happened since the last reading, on `count` threads. Returns the ms of rest in it. */
float meter_add(struct meter *meter, const struct reading *reading, uint64_t now_ns, unsigned count,
                unsigned share);

/* Returns false, and keeps the window open, until it holds enough work. */
bool meter_take_window(struct meter *meter, unsigned count, uint64_t least_ns,
                       struct window *window);

/* Forgets the window and the last reading, as the count is about to change. */
void meter_restart(struct meter *meter);

bool meter_has_enough(const struct calls *calls);

/* Whether it has enough calls of both kinds for the two below. */
bool meter_knows_calls(const struct meter *meter);

/* How many times the CPU time of a free call a crowded one takes. */
float meter_waste(const struct meter *meter);

/* How many times as fast as free calls the crowded ones are. */
float meter_crowded_speed(const struct meter *meter);

static inline float in_ms(uint64_t ns) {
    return (float)(int64_t)ns / 1e6F;
}
