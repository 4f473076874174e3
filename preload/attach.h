/* Looks up a loaded file in the catalogue, and shows it to the adapters. */
#pragma once

#include "preload/hooks/object.h"

enum attach_part {
    ATTACH_START = 1 << 0, /* only before the file's code has counted the CPUs */
    ATTACH_LIVE = 1 << 1,
};

void attach(const struct object *object, unsigned parts);
