#pragma once

#include "preload/hooks/object.h"

/* The variable behind a -XX flag in a loaded libjvm; NULL if it has none of that name. */
void *jvm_flag(const struct object *library, const char *name);
