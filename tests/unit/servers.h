/* Servers on a host that shares its CPUs evenly among threads, each under the real governor. */
#pragma once

#include <math.h>

#include "core/load/governor.h"
#include "tests/unit/unit.h"

#define TICK_MS 0.25
#define SERVERS_MAX 8
#define REQUESTS_MAX 100000

/* A request's work on one thread, and the part of it that more threads do not speed up. */
#define REQUEST_MS 25.0
#define SERIAL 0.01

/* How often a process asks its governor at most, and that a request's sender is still runnable. */
#define UPDATE_MS 5
#define SENDER_PERCENT 60

struct setup {
    unsigned cpus, servers, calls; /* into the pool, for each request */
    double load;     /* 1 is what they can do on their shares; above, they never rest */
    double slowdown; /* of a team beyond its share of the CPUs, while it lacks some */
    unsigned loops;  /* busy threads that do not follow */
    unsigned fixed;  /* each server's count, or 0 to ask the governor */
};

struct result {
    double p50_ms, p99_ms, served;
};

struct server {
    struct governor governor;
    const struct host *host;
    uint64_t arrivals, senders; /* seeds */
    double arrival_ms, update_ms, work_ms;
    unsigned calls_left, count;
    struct reading reading;
};

struct host {
    struct setup setup;
    struct server servers[SERVERS_MAX];
    unsigned share;
    double now_ms, latencies[REQUESTS_MAX];
    unsigned served;
};

static inline unsigned runnable_on(const struct host *host) {
    unsigned sum = host->setup.loops;

    for (unsigned i = 0; i < host->setup.servers; i++)
        sum += host->servers[i].work_ms > 0 ? host->servers[i].count : 0;
    return sum;
}

static inline struct reading read_server(void *server) {
    return ((struct server *)server)->reading;
}

static inline unsigned count_for_server(void *context) {
    struct server *server = context;
    bool is_first = server->calls_left == server->host->setup.calls;
    bool has_sender = is_first && server->host->setup.load <= 1 &&
                      random_in(&server->senders, 1, 100) <= SENDER_PERCENT;

    return runnable_on(server->host) + (is_first ? 1 : server->count) + has_sender;
}

static inline double speed_of(unsigned threads) {
    return 1 / (SERIAL + (1 - SERIAL) / threads);
}

static inline void draw_arrival(const struct host *host, struct server *server) {
    double crowding = MAX(1.0, (double)host->setup.servers / host->setup.cpus);
    double mean_ms = REQUEST_MS * crowding / host->setup.load;

    server->arrival_ms =
        host->setup.load > 1
            ? host->now_ms
            : server->arrival_ms - mean_ms * log(random_in(&server->arrivals, 1, 1000000) / 1e6);
}

static inline void begin_call(struct host *host, struct server *server) {
    const struct setup *setup = &host->setup;

    if (!server->calls_left)
        server->calls_left = setup->calls;
    if (!setup->fixed && host->now_ms >= server->update_ms) {
        struct situation situation = {(uint64_t)(host->now_ms * 1e6) + 1,
                                      .ceiling = setup->cpus,
                                      .share = host->share,
                                      .cpus = setup->cpus,
                                      .among_followers = !setup->loops,
                                      .others = setup->servers - 1};
        server->count = governor_update(&server->governor, &situation,
                                        &(struct gauges){read_server, count_for_server, server});
        server->update_ms = host->now_ms + UPDATE_MS;
    }
    server->reading.calls++;
    server->work_ms = REQUEST_MS * speed_of(host->share) / setup->calls;
}

static inline void compute(struct host *host, struct server *server, double part) {
    struct thread_times *caller = &server->reading.caller, *all = &server->reading.all;
    uint64_t ran_ns = (uint64_t)(TICK_MS * 1e6 * part);
    uint64_t waited_ns = (uint64_t)(TICK_MS * 1e6) - ran_ns;

    *caller = (struct thread_times){caller->ran_ns + ran_ns, caller->waited_ns + waited_ns};
    all->ran_ns += ran_ns * server->count;
    all->waited_ns += waited_ns * server->count;
    server->work_ms -= TICK_MS * part * speed_of(server->count) /
                       (part < 1 && server->count > 1 ? host->setup.slowdown : 1);
    if (server->work_ms > 0 || --server->calls_left)
        return;
    assert_true(host->served < REQUESTS_MAX);
    host->latencies[host->served++] = host->now_ms - server->arrival_ms;
    draw_arrival(host, server);
}

static inline int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static inline struct result serve(struct setup setup, double seconds) {
    AUTO_FREE struct host *host = calloc(1, sizeof *host);

    assert_non_null(host);
    host->setup = setup;
    host->share = MAX(1, (setup.cpus - setup.loops) / setup.servers);
    for (unsigned i = 0; i < setup.servers; i++) {
        host->servers[i] = (struct server){.host = host, .arrivals = i + 1, .count = setup.fixed};
        draw_arrival(host, &host->servers[i]);
    }
    for (; host->now_ms < 1000 * seconds; host->now_ms += TICK_MS) {
        struct server *end = host->servers + setup.servers;
        for (struct server *server = host->servers; server < end; server++)
            if (server->work_ms <= 0 && server->arrival_ms <= host->now_ms)
                begin_call(host, server);
        double part = MIN(1.0, (double)setup.cpus / MAX(1, runnable_on(host)));
        for (struct server *server = host->servers; server < end; server++)
            if (server->work_ms > 0)
                compute(host, server, part);
    }
    qsort(host->latencies, host->served, sizeof *host->latencies, by_value);
    return (struct result){host->latencies[host->served / 2],
                           host->latencies[host->served * 99 / 100], host->served};
}
