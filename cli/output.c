#include "cli/output.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>

__attribute__((format(printf, 1, 0))) static void print_message(const char *format,
                                                                va_list arguments) {
    char message[2048];

    vsnprintf(message, sizeof message, format, arguments);
    fprintf(stderr, "cachebudget: %s\n", printable(message).text);
}

void fail(const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

void warn_user(const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
}

void *or_fail(void *allocated) {
    if (!allocated)
        fail("out of memory");
    return allocated;
}

char *format_text(const char *format, ...) {
    char *text;
    va_list arguments;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return or_fail(length < 0 ? NULL : text);
}

static ssize_t append_text(void *context, const char *data, size_t size) {
    struct text_stream *text = context;

    text->text = or_fail(realloc(text->text, text->size + size + 1));
    *(char *)mempcpy(text->text + text->size, data, size) = '\0';
    text->size += size;
    return (ssize_t)size;
}

/* open_memstream() would cut the text short when memory runs out, and tell nobody. */
FILE *text_stream_open(struct text_stream *text) {
    *text = (struct text_stream){
        .stream = or_fail(fopencookie(text, "w", (cookie_io_functions_t){.write = append_text}))};
    return text->stream;
}

char *text_stream_close(struct text_stream *text) {
    fclose(text->stream);
    return text->text ? text->text : or_fail(strdup(""));
}

void check_shortage(int error) {
    if (error == ENOMEM)
        fail("out of memory");
    if (error == EMFILE || error == ENFILE)
        fail("out of file descriptors");
}

int check_result(int result) {
    check_shortage(-result);
    if (result < 0)
        fail("%s", strerror(-result));
    return result;
}

void check_tree(const struct tree *tree) {
    if (tree->ran_out)
        fail("out of memory or file descriptors");
    if (tree->refusal)
        fail("%s", refusal_text(tree).text);
}

static void flush_output(void) {
    if (fflush(stdout) == 0 && !ferror(stdout))
        return;
    warn_user("cannot write the output: %s", strerror(errno));
    _exit(EXIT_FAILURE); /* exit() may be under way */
}

bool wait_for_input(int fd, int timeout_ms) {
    struct pollfd fds[] = {{.fd = fd, .events = POLLIN}, {.fd = STDOUT_FILENO}};

    flush_output();
    if (poll(fds, COUNT_OF(fds), timeout_ms) < 0 && errno != EINTR)
        fail("cannot wait: %s", strerror(errno));
    if (fds[1].revents) {
        raise(SIGPIPE);
        fail("cannot write the output: %s", strerror(EPIPE));
    }
    return fds[0].revents;
}

int ms_until(uint64_t deadline_ns) {
    uint64_t now_ns = monotonic_ns();
    return now_ns < deadline_ns ? (int)howmany(deadline_ns - now_ns, 1000000) : 0;
}

static void *allocate_json(size_t size) {
    return or_fail(malloc(size));
}

void output_start(void) {
    /* Where one of the three is closed, no file or socket of ours may take its number. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) < 0)
            check_shortage(errno);
    json_set_alloc_funcs(allocate_json, free);
    atexit(flush_output); /* argp exits by itself after --help */
}

void print_json(json_t *value) {
    json_dumpf(or_fail(value), stdout, JSON_REAL_PRECISION(15));
    putchar('\n');
    json_decref(value);
}

json_t *cpus_json(const struct cpuset *cpus) {
    json_t *array = json_array();

    CPUSET_FOREACH (cpu, cpus)
        json_array_append_new(array, json_integer(cpu));
    return array;
}

json_t *count_json(uint64_t count) {
    return count > INT64_MAX ? json_null() : json_integer((json_int_t)count);
}

struct short_text clock_text(void) {
    struct short_text result;
    time_t now = time(NULL);

    strftime(result.text, sizeof result.text, "%T", localtime(&now));
    return result;
}

const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

char *size_setting(unsigned level, uint64_t bytes) {
    static const char units[] = "BKM";
    size_t unit = 0;

    for (; units[unit + 1] && bytes % KIB == 0; unit++)
        bytes /= KIB;
    return format_text("%s = %" PRIu64 "%c", level_key(level), bytes, units[unit]);
}
