/* Printing and failing. The tool ends on any failure, so its helpers return none. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "core/basics/text.h"
#include "core/basics/util.h"

#define EXIT_USAGE 2

/* From here on, a failure of jansson's allocations or of standard output ends the tool. */
void output_start(void);

/* Prints the message, made printable, and exits with 1. */
__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);

/* The same for what is no reason to stop. */
__attribute__((format(printf, 1, 2))) void warn_user(const char *format, ...);

/* Passes on the result of an allocation, unless it is NULL. */
__attribute__((returns_nonnull)) void *or_fail(void *allocated);

/* What printf would print, for the caller to free. */
__attribute__((returns_nonnull, format(printf, 1, 2))) char *format_text(const char *format, ...);

/* A text while it is put together. It must not move. */
struct text_stream {
    FILE *stream;
    char *text;
    size_t size;
};

/* Returns the stream to write to. */
FILE *text_stream_open(struct text_stream *text);

/* Returns the text, for the caller to free. */
char *text_stream_close(struct text_stream *text);

/* Fails if `error`, an errno, is a shortage of memory or descriptors. */
void check_shortage(int error);

/* Fails if `result` is a negative errno; else returns it. */
int check_result(int result);

/* Fails if a read met such a shortage, or input past a limit. Call it before printing a result. */
void check_tree(const struct tree *tree);

/*
 * Flushes the output, then returns whether `fd`, which may be -1, became readable in time. Ends the
 * tool as soon as the output has no reader.
 */
bool wait_for_input(int fd, int timeout_ms);

/* Rounded up; 0 once that time of monotonic_ns() has come. */
int ms_until(uint64_t deadline_ns);

/* Prints `value` on one line, and frees it. */
void print_json(json_t *value);

json_t *cpus_json(const struct cpuset *cpus);

/* Null for what is past JSON's integers, as an unknown counter is. */
json_t *count_json(uint64_t count);

/* The time of day. */
struct short_text clock_text(void);

/* "s", or nothing for 1. */
const char *plural(uint64_t count);

/* A line for the configuration's [cache], such as `l2 = 1280K`, for the caller to free. */
char *size_setting(unsigned level, uint64_t bytes);
