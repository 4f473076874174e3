/*
 * A lock that survives fork(). Its word holds the owner's pid, so a child knows a lock that it
 * inherited from one that a thread of its own holds, and takes it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

bool lock_try(uint32_t *lock, pid_t self);
void lock_take(uint32_t *lock, pid_t self);
void lock_release(uint32_t *lock);

/* Sleeps while *word is `expected`, for at most `timeout_ms`. Gives 0 or -EINTR. */
int futex_wait(uint32_t *word, uint32_t expected, unsigned timeout_ms);
void futex_wake_all(uint32_t *word);
