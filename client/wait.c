/*
 * The calls that wait for a change. Of any number of waiting threads one polls the socket, and the
 * others sleep on a futex until it, or any other upkeep, stirs them.
 */
#include <poll.h>
#include <pthread.h>

#include "client/client.h"
#include "client/lock.h"

/* The coarse clock trails by up to a tick, so a sleep is this much longer than upkeep needs. */
#define CLOCK_TICK_MS 10

/* With no descriptor to spare for a bell, the poller cannot be stirred, and looks this often. */
#define NO_BELL_POLL_MS 20

/* Both are called with the lock, and drop it while they sleep. */
static int poll_socket(struct cachebudget_client *client, unsigned timeout_ms) {
    int bell = bell_open(&client->poller_bell);
    struct pollfd fds[] = {{.fd = client->link.socket.fd, .events = POLLIN},
                           {.fd = bell, .events = POLLIN}};

    client->polling = true;
    client_unlock(client);
    int ready =
        poll(fds, COUNT_OF(fds), (int)(bell < 0 ? MIN(timeout_ms, NO_BELL_POLL_MS) : timeout_ms));
    bool interrupted = ready < 0 && errno == EINTR;
    if (ready < 0 && !interrupted) /* such as a descriptor limit below 2: do not spin */
        poll(NULL, 0, (int)MIN(timeout_ms, NO_BELL_POLL_MS));
    client_lock(client);
    client->polling = false;

    if (fds[1].revents)
        bell_silence(&client->poller_bell);
    if (fds[0].revents)
        client_upkeep(client, false);
    return interrupted ? -EINTR : 0;
}

static int sleep_until_stirred(struct cachebudget_client *client, unsigned timeout_ms) {
    uint32_t stirrings = __atomic_load_n(&client->stirrings, __ATOMIC_RELAXED);

    __atomic_fetch_add(&client->sleepers, 1, __ATOMIC_RELAXED);
    client_unlock(client);
    int r = futex_wait(&client->stirrings, stirrings, timeout_ms);
    __atomic_fetch_sub(&client->sleepers, 1, __ATOMIC_RELAXED);
    client_lock(client);
    return r;
}

static int wait_locked(struct cachebudget_client *client, uint64_t generation,
                       uint64_t deadline_ns) {
    for (int r = 0;;) {
        if (client_upkeep_is_due(client))
            client_upkeep(client, false);
        if (client_published(client)->budget.generation != generation)
            return 0;
        if (r < 0)
            return r;

        uint64_t now_ns = monotonic_ns();
        if (now_ns >= deadline_ns)
            return -ETIMEDOUT;
        uint64_t left_ms = (deadline_ns - now_ns - 1) / 1000000 + 1;
        uint32_t idle_ms = client_idle_ms(client) + CLOCK_TICK_MS;
        unsigned timeout_ms = (unsigned)MIN(left_ms, idle_ms);
        r = client->polling ? sleep_until_stirred(client, timeout_ms)
                            : poll_socket(client, timeout_ms);
    }
}

int cachebudget_wait(struct cachebudget_client *client, uint64_t generation, int timeout_ms) {
    int cancel_state;

    if (!client)
        return -EINVAL;
    uint64_t deadline_ns =
        timeout_ms < 0 ? UINT64_MAX : monotonic_ns() + (uint64_t)timeout_ms * 1000000;

    /* A poller that was cancelled would leave the others asleep. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    client_lock(client);
    int r = wait_locked(client, generation, deadline_ns);
    if (!client->polling)
        client_stir_waiters(client); /* one of them must take over the polling */
    client_unlock(client);
    pthread_setcancelstate(cancel_state, &cancel_state);
    return r;
}

int cachebudget_fd(struct cachebudget_client *client) {
    if (!client)
        return -EINVAL;

    client_lock(client);
    int fd = events_open(&client->events, &client->link);
    if (client_published(client)->budget.generation != client->dispatched_generation)
        bell_ring(&client->events.bell);
    client_unlock(client);
    return fd;
}

int cachebudget_dispatch(struct cachebudget_client *client) {
    if (!client)
        return -EINVAL;

    client_lock(client);
    client_upkeep(client, events_drain(&client->events, &client->link));
    uint64_t generation = client_published(client)->budget.generation;
    bool changed = generation != client->dispatched_generation;
    client->dispatched_generation = generation;
    if (changed)
        bell_silence(&client->events.bell);
    client_unlock(client);
    return changed;
}
