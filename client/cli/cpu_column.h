/* CPU lists in a column of text. */
#pragma once

#include "core/cpuset.h"

struct list_text {
    char text[44];
};

/* The list form, cut off with `,...` if it is long. */
struct list_text short_list(const struct cpuset *set);
