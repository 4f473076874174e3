/* The files in the text of /proc/PID/maps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct mapping {
    uint64_t start, end;
    bool is_writable;
    char path[512]; /* cut off at the front, and with no ` (deleted)` */
    const char *name;
};

/* Moves *text past the next mapping of a file. Returns false if there is none. */
bool mapping_next(const char **text, struct mapping *mapping);
