#include "client/cli/output.h"

#include <stdarg.h>
#include <string.h>

void fail(const char *format, ...) {
    char message[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "cachebudget: %s\n", printable(message).text);
    exit(EXIT_FAILURE);
}

void *must(void *allocated) {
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
    return must(length < 0 ? NULL : text);
}

void check_refusal(const struct tree *tree) {
    if (tree->refusal)
        fail("%s", refusal_text(tree).text);
}

void flush_output(void) {
    if (fflush(stdout) != 0 || ferror(stdout))
        fail("cannot write the output: %s", strerror(errno));
}

void print_json(json_t *value) {
    json_dumpf(must(value), stdout, JSON_REAL_PRECISION(15));
    putchar('\n');
    json_decref(value);
}

json_t *cpus_json(const struct cpuset *cpus) {
    json_t *array = json_array();

    CPUSET_FOREACH (cpu, cpus)
        json_array_append_new(array, json_integer(cpu));
    return array;
}

const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}
