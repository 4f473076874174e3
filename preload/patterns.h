#pragma once

#include <stdbool.h>

#include "preload/hooks/object.h"

/* `patterns` is a list of shell patterns with commas or spaces between, or NULL for none. */
bool text_matches(const char *patterns, const char *text);

/* By its name, or by its path for a pattern with a slash. */
bool object_matches(const char *patterns, const struct object *object);
