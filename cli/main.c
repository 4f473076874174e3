/* Finds the command, and hands it the arguments that follow. */
#include <string.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/output.h"

struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
    const char *heading; /* for this command and those after it */
};

static const struct command commands[] = {
    {"show", show_main, "Threads and cache budgets (the default)", .heading = "See the budget"},
    {"watch", watch_main, .summary = "The same, again after each change"},
    {"explain", explain_main, .summary = "Why the budget is what it is, and what is wasted"},

    {"run", run_main, "Run a command so that it follows its budget, live",
     .heading = "Give it to a program"},
    {"exec", exec_main, .summary = "Run a command with its thread count set"},
    {"env", env_main, .summary = "The variables that exec sets, for a shell"},

    {"top", top_main, "Which cgroups are throttled or wait for CPUs, worst first",
     .heading = "Watch the whole host"},
    {"ps", ps_main, .summary = "Each process's thread pools, and what run did to them"},
    {"list", list_main, .summary = "Every cgroup that has a limit"},

    {"place", place_main, "A CPU, cache shares and peers for each worker",
     .heading = "Plan your own code"},
    {"tile", tile_main, .summary = "Tile sizes for attention, gemm or histograms"},

    {"topology", topology_main, "The machine's packages, caches and cores",
     .heading = "Examine the machine"},
    {"measure", measure_main, .summary = "The caches' real sizes, by timing loads"},
    {"devices", devices_main, .summary = "OpenCL devices and their caches"},
    {"capture", capture_main, .summary = "Save the files behind the answers, for a bug report"},
};

struct invocation {
    const struct command *command;
    int first_argument;
};

const char *argp_program_version = "cachebudget " CACHEBUDGET_VERSION;

static error_t find_command(int key, char *name, struct argp_state *state) {
    struct invocation *invocation = state->input;

    if (key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(name, commands[i].name) == 0) {
            *invocation = (struct invocation){&commands[i], state->next};
            state->next = state->argc;
            return 0;
        }
    argp_error(state, "unknown command '%s'", printable(name).text);
    return EINVAL;
}

static char *list_commands(int key, const char *text, void *input) {
    struct text_stream built;

    (void)input;
    if (key != ARGP_KEY_HELP_PRE_DOC)
        return (char *)text;
    FILE *stream = text_stream_open(&built);
    fputs(text, stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (commands[i].heading)
            fprintf(stream, "\n\n%s:", commands[i].heading);
        fprintf(stream, "\n  %-10s%s", commands[i].name, commands[i].summary);
    }
    return text_stream_close(&built);
}

int main(int argc, char **argv) {
    const struct argp argp = {
        .parser = find_command,
        .args_doc = "[COMMAND [OPTION...]]",
        .doc = "How many threads to run, and how much of each cache a thread may plan on."
               "\v`cachebudget COMMAND --help' lists a command's own options.",
        .children = subject_options,
        .help_filter = list_commands,
    };
    struct invocation invocation = {&commands[0], argc};
    char name[64];

    output_start();
    argp_err_exit_status = EXIT_USAGE;
    parse_arguments(&argp, argc, argv, ARGP_IN_ORDER, &invocation);

    int skipped = invocation.first_argument - 1;
    snprintf(name, sizeof name, "cachebudget %s", invocation.command->name);
    argv[skipped] = name;
    return invocation.command->run(argc - skipped, argv + skipped);
}
