/* Under Yama, repeats the record where the process's own user can read it: see RECORD_MIRROR. */
#pragma once

#include "core/pools/record.h"

/* Says that an entry has changed. */
void mirror_mark(size_t index);

/* Mirrors the entries that have, or leaves them for a later call if it `may_wait` and is too often.
 */
void mirror_update(const struct pool_entry *entries, bool may_wait);
