/*
 * Bytes from a container runtime. Where they are cut makes no difference, a message survives
 * encoding, and each request gets one reply, which is never an error.
 */
#include "kubernetes/plugin/directory.h"
#include "kubernetes/plugin/session.h"
#include "service/log.h"
#include "tests/fuzz/fuzz.h"

struct summary {
    uint64_t hash;
    size_t requests;
    int result;
};

void log_entry(int priority, const char *cgroup, const char *format, ...) {
    (void)priority, (void)cgroup, (void)format;
}

bool directory_is_installed(const char *directory) {
    (void)directory;
    return true;
}

static void mix(struct summary *summary, uint64_t value) {
    summary->hash = (summary->hash ^ value) * 0x100000001b3 + 1;
}

static int summarize(void *context, const struct message *message) {
    struct summary *summary = context;

    mix(summary, (uint64_t)message->call << 32 | message->channel << 8 | message->type);
    mix(summary, message->size);
    for (size_t i = 0; i < message->size; i++)
        mix(summary, message->data[i]);
    summary->requests += message->channel == CHANNEL_PLUGIN && message->type == MESSAGE_REQUEST;
    return 0;
}

static struct summary decode(const uint8_t *data, size_t size, size_t step) {
    struct decoder decoder = {0};
    struct summary summary = {0};

    for (size_t at = 0; at < size && summary.result == 0; at += step)
        summary.result =
            decoder_feed(&decoder, data + at, MIN(step, size - at), summarize, &summary);
    decoder_reset(&decoder);
    return summary;
}

static void check_encoding(const struct message *message) {
    struct summary expected = {0};
    size_t size;
    AUTO_FREE uint8_t *bytes = message_encode(message, &size);

    summarize(&expected, message);
    struct summary decoded = decode(bytes, size, size);
    assert(decoded.result == 0 && decoded.hash == expected.hash);
}

static int check_reply(void *replies, const struct message *message) {
    Nri__Response *response = nri__response__unpack(NULL, message->size, message->data);

    assert(message->channel == CHANNEL_PLUGIN && message->type == MESSAGE_RESPONSE);
    assert(response && response->status && response->status->code == 0);
    nri__response__free_unpacked(response, NULL);
    check_encoding(message);
    ++*(size_t *)replies;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct summary whole = decode(data, size, size), cut = decode(data, size, 1 + size % 23);
    struct plugin plugin = {.rules = {"kube-*", "d*", "i*", "ml", "kata*"},
                            .containers.lock = PTHREAD_MUTEX_INITIALIZER};
    size_t replies = 0;
    struct session session = {.plugin = &plugin, .send = check_reply, .send_context = &replies};

    assert(whole.hash == cut.hash && whole.result == cut.result);
    check_encoding(&(struct message){CHANNEL_RUNTIME, 1, MESSAGE_REQUEST, data, size});

    int r = session_receive(&session, data, size);
    bool refused = r == -EACCES;
    assert(refused || (r == whole.result && replies == whole.requests));
    session_reset(&session);
    containers_clear(&plugin.containers);
    return 0;
}
