/* Numbers as the kernel writes them. No locale, sign or base prefix is involved. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Anything larger is taken for garbage. The bound also keeps the budget rule within 64 bits. */
#define CACHE_SIZE_MAX (UINT64_C(1) << 40)

static inline bool cache_size_is_valid(uint64_t bytes) {
    return bytes >= 1 && bytes <= CACHE_SIZE_MAX;
}

const char *skip_space(const char *text);

/* For a variable that is a switch: it is off if it is NULL, blank or 0. */
bool switch_is_on(const char *value);

/* Reads digits and moves *text past them. -EINVAL if there are none, -ERANGE on overflow. */
int number_scan(const char **text, uint64_t *value);

/* A text that is one number, with any white space around it. */
int number_parse(const char *text, uint64_t *value);

/* The number that a text starts with, after any white space. 0 if there is none, or no text. */
uint64_t number_at_start(const char *text);

/* Whether a list with white space between its numbers, such as one of pids, has `wanted`. */
bool number_list_has(const char *list, uint64_t wanted);

/* Writes the digits and a terminator, and returns the terminator's place, as stpcpy() does. */
char *number_format(char *to, unsigned value);

/* A cache size from sysfs, in bytes: `2M`, `2048k`, or a bare `2048` for KiB. 0 is -EINVAL. */
int size_parse(const char *text, uint64_t *bytes);
