/* A snapshot in shared memory, laid out as cachebudget-segment.h says. */
#pragma once

#include "cachebudget-segment.h"
#include "core/budget/snapshot.h"

#define OLDEST_FORMAT_VERSION 2

size_t segment_size(unsigned cpu_capacity);

/* `memory` is zeroed, and segment_size() long. */
struct cachebudget_segment_header *segment_init(void *memory, unsigned cpu_capacity);

/* The machine must be within the segment's capacity. */
void segment_write(struct cachebudget_segment_header *segment,
                   const struct cachebudget_snapshot *snapshot);

void segment_beat(struct cachebudget_segment_header *segment, uint32_t now_ms);
uint32_t segment_heartbeat(const struct cachebudget_segment_header *segment);

/*
 * Copies the current snapshot out of `size` bytes that are not trusted, with the sequence number
 * that it had. Fails with -EBADMSG, -ENOMEM, or -EAGAIN if the writer never pauses; the snapshot is
 * then fit only to be read into again or released.
 */
int segment_read(const void *memory, size_t size, struct cachebudget_snapshot *snapshot,
                 uint32_t *sequence);

/* Why the daemon turned a client away. */
const char *status_text(uint32_t status);
