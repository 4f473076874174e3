/*
 * Runs our code around the calls that one object makes to one function, by rewriting that object's
 * import. Exporting the function would catch every caller, and would have to guess which of several
 * renamed copies of a library each one meant. This way, unknown code never passes through us.
 */
#pragma once

#include "preload/hooks/object.h"

#define HOOKS_MAX 1024
#define STACK_WORDS_MAX 24

/* On x86-64, a function that returns a large struct takes its address as a first argument. */
#ifdef __x86_64__
#define STRUCT_RESULT_ARGUMENTS 1
#else
#define STRUCT_RESULT_ARGUMENTS 0
#endif

union word {
    int number;
    long wide;
    void *pointer;
};

/* The assembly in trampoline.c knows the first two members, and the size. */
struct call {
    union word arguments[8]; /* the first six that are integers or pointers; may be changed */
    union word result;       /* may be changed afterwards */
    const struct hook *hook;
    void *target; /* `before` may send the call elsewhere */
    int saved;    /* from `before` to `after` */
};

struct hook {
    /* Returns whether `after` is to run. NULL says that it is. */
    bool (*before)(struct call *call);
    void (*after)(struct call *call);
    void *context;
    size_t stack_words; /* with `after`, how many arguments beyond the first six there may be */
    void *target;       /* if none is given, the function that is hooked */
};

/* Where an import leads, behind any hook. NULL if that is not known. */
void *import_target(const struct object *object, const struct import *import);

/* The same by name. A function that the object defines and does not import counts too. */
void *object_function(const struct object *object, const char *name);

/* A function that runs the hook around `function`; NULL if there are too many. */
void *hook_wrap(void *function, struct hook hook);

/* For a pointer in one of the object's own tables of functions. */
bool hook_slot(const struct object *object, void **slot, struct hook hook);

bool hook_import(const struct object *object, const struct import *import, struct hook hook);

/* Returns whether the object imports the function, and every such import is now hooked. */
bool hook_function(const struct object *object, const char *name, struct hook hook);
