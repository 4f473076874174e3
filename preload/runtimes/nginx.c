/*
 * Makes `worker_processes auto` mean the budget, through the table of directives that nginx's
 * modules share. With `worker_cpu_affinity`, before it or after it, nginx keeps its own count: it
 * pins the workers in order, so fewer would take the same first CPUs in every container.
 */
#include "preload/preload.h"
#include "preload/runtimes/runtimes.h"

#define COMMANDS_WORD 8   /* of ngx_module_t */
#define SETTINGS_WORDS 16 /* ngx_core_conf_t has more, and the count is among these */

/* ngx_str_t, ngx_command_t, and the start of ngx_conf_t. */
struct string {
    size_t length;
    const char *text;
};

struct directive {
    struct string name;
    uintptr_t type;
    void *set, *rest[3];
};

struct parser {
    const char *name;
    const struct string *const *words;
};

/* Of the configuration that was read last. nginx reads it on one thread. */
static struct reading {
    long *settings, before[SETTINGS_WORDS];
    long *count, own_count; /* once it is lowered */
    bool pins;
} reading;

static void enter(const struct call *call) {
    if (reading.settings != call->arguments[2].pointer) /* a reload has new ones */
        reading = (struct reading){.settings = call->arguments[2].pointer};
}

static bool before_processes(struct call *call) {
    const struct parser *parser = call->arguments[0].pointer;

    enter(call);
    memcpy(reading.before, reading.settings, sizeof reading.before);
    return !reading.pins && strcmp((*parser->words)[1].text, "auto") == 0;
}

/* Forks of nginx keep the count in other places, so it is found as what has changed. */
static void after_processes(struct call *call) {
    for (size_t i = 0; i < SETTINGS_WORDS; i++)
        if (reading.settings[i] != reading.before[i]) {
            reading.count = &reading.settings[i];
            reading.own_count = *reading.count;
            *reading.count = runtime_lower(call->hook->context, reading.own_count);
        }
}

static bool before_affinity(struct call *call) {
    enter(call);
    reading.pins = true;
    if (reading.count && *reading.count == runtime_count(call->hook->context))
        *reading.count = reading.own_count;
    runtime_leave_alone(call->hook->context, REASON_PINS_WORKERS, NULL,
                        reading.count ? *reading.count : 0);
    return false;
}

static struct directive *find(const struct object *object, const char *name) {
    void *const *module = object_symbol(object, "ngx_core_module");
    struct directive *directive = module[COMMANDS_WORD];

    for (; object_holds(object, directive) && object_holds(object, directive->name.text);
         directive++)
        if (strcmp(directive->name.text, name) == 0)
            return directive;
    return NULL;
}

void nginx_attach(const struct runtime *runtime, const struct object *object) {
    struct directive *processes = find(object, "worker_processes");
    struct directive *affinity = find(object, "worker_cpu_affinity");
    void *context = (void *)runtime;

    if (processes && affinity &&
        hook_slot(object, &affinity->set, (struct hook){before_affinity, .context = context}))
        hook_slot(object, &processes->set,
                  (struct hook){before_processes, after_processes, .context = context});
}
