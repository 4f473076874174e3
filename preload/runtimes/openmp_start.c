/*
 * LLVM's and Intel's OpenMP, and GNU's from GCC 13, go through `environ` in place of getenv(). We
 * point their import of it at a copy that has OMP_NUM_THREADS. Nobody else sees that copy.
 */
#include "preload/preload.h"
#include "preload/runtimes/runtimes.h"

struct view {
    const struct runtime *runtime;
    struct object object;
    char **environment;
    char entry[sizeof OPENMP "=65535"];
};

static char **environment_with(char *entry) {
    size_t length = 0;

    while (environ && environ[length])
        length++;
    char **copy = calloc(length + 2, sizeof *copy), **end = copy;
    if (!copy)
        return NULL;
    *end++ = entry;
    for (size_t i = 0; i < length; i++)
        if (!starts_with(environ[i], OPENMP "=")) /* which is blank */
            *end++ = environ[i];
    return copy;
}

/* An earlier copy is not freed, as the runtime may be reading it. */
static void renew(struct view *view) {
    KEEP_ERRNO;
    const char *count = runtime_variable(view->runtime);
    char **copy = count ? environment_with(view->entry) : NULL;

    if (copy) {
        stpcpy(stpcpy(view->entry, OPENMP "="), count);
        view->environment = copy;
    }
    if (!view->environment)
        return;
    for (struct import import = {0}; object_next_import(&view->object, &import);)
        if (strcmp(import.name + strspn(import.name, "_"), "environ") == 0)
            object_write_slot(&view->object, import.slot, copy ? &view->environment : &environ);
}

static bool before_sysconf(struct call *call) {
    int name = call->arguments[0].number;

    if (name == _SC_NPROCESSORS_CONF || name == _SC_NPROCESSORS_ONLN)
        renew(call->hook->context);
    return false;
}

/*
 * GNU's reads its settings in its constructor, which comes next. The others do at their first use,
 * and again after a fork, so the program may still set variables. They count the CPUs just before.
 */
void openmp_start_attach(const struct runtime *runtime, const struct object *object) {
    struct view *view = malloc(sizeof *view);

    if (!view)
        return;
    *view = (struct view){runtime, .object = *object};
    if (object_symbol(object, "__kmpc_fork_call"))
        hook_function(object, "sysconf", (struct hook){.before = before_sysconf, .context = view});
    else
        renew(view);
}
