/* The kernel's own uevents, which need neither privilege nor udev. */
#pragma once

#include <stdbool.h>

int hotplug_open(void);

/* Reads what is queued. Returns whether a CPU came or went, or may have. */
bool hotplug_drain(int fd);
