/* Between PyTorch's adapter and that of its extensions. */
#pragma once

#include "core/pools/record.h"
#include "preload/hooks/object.h"

bool pytorch_follows(void);
bool pytorch_is_in_operator(void);

/* From the next operator on, PyTorch no longer follows. */
void pytorch_keep_count(const struct object *object, enum pool_reason reason);

/* From the next operator on, PyTorch has at most the program's own count. */
void pytorch_stop_growing(void);

/* Gives the thread the program's own count. If that returns true, the second brings ours back. */
bool pytorch_pause(void);
void pytorch_resume(void);
