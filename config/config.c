#include "config/config.h"

#include <fcntl.h>
#include <ini.h>
#include <stdarg.h>
#include <string.h>
#include <strings.h>

#include "config/config_syntax.h"
#include "core/basics/text.h"
#include "core/basics/util.h"

#define CONFIG_LINES_MAX 20000
#define CGROUP_MOUNT "/sys/fs/cgroup"

/* Text from the file, cut short so that the cause still fits the message. */
#define QUOTED "%.200s"

/* Debian's inih reads its settings from these. Weak, so that a build without them links too. */
__attribute__((weak)) int ini_max_line;
__attribute__((weak)) bool ini_allow_inline_comments;

enum section {
    SECTION_NONE,
    SECTION_BUDGET,
    SECTION_CACHE,
    SECTION_GROUP,
};

struct parser {
    FILE *file;
    unsigned line;
    char text[CONFIG_LINE_MAX + 1]; /* that line, until it is understood */
    enum section section;
    struct config config;
    struct config_error *error;
    int result;
};

/* Returns false. */
__attribute__((format(printf, 3, 4))) static bool fail(struct parser *parser, unsigned line,
                                                       const char *format, ...) {
    char cause[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    snprintf(parser->error->text, sizeof parser->error->text, "%.1000s:%u: %s",
             printable(parser->config.path).text, line, printable(cause).text);
    parser->result = -EINVAL;
    return false;
}

static bool fail_for_memory(struct parser *parser) {
    fail(parser, parser->line, "out of memory");
    parser->result = -ENOMEM;
    return false;
}

static struct config_group *last_group(const struct parser *parser) {
    return &parser->config.groups[parser->config.group_count - 1];
}

static bool start_group(struct parser *parser, const char *name) {
    struct config *config = &parser->config;
    struct config_group *groups =
        reallocarray(config->groups, config->group_count + 1, sizeof *groups);

    if (groups) {
        config->groups = groups;
        groups[config->group_count++] = (struct config_group){strdup(name), .line = parser->line};
    }
    parser->section = SECTION_GROUP;
    return (groups && last_group(parser)->name) || fail_for_memory(parser);
}

static bool end_section(struct parser *parser) {
    if (parser->section != SECTION_GROUP || last_group(parser)->cgroup)
        return true;
    return fail(parser, last_group(parser)->line, "[group " QUOTED "] has no cgroup line",
                last_group(parser)->name);
}

static bool start_section(struct parser *parser, char *header) {
    char *last = strchr(header, '\0') - 1;

    if (*last != ']')
        return fail(parser, parser->line, "a section header must end with ]");
    *last = '\0';
    char *name = config_trim(header + 1);
    size_t word = strcspn(name, " \t");

    if (!end_section(parser))
        return false;
    if (word == strlen("group") && strncasecmp(name, "group", word) == 0)
        return start_group(parser, config_trim(name + word));
    if (strcasecmp(name, "budget") == 0)
        parser->section = SECTION_BUDGET;
    else if (strcasecmp(name, "cache") == 0)
        parser->section = SECTION_CACHE;
    else
        return fail(parser, parser->line,
                    "unknown section [" QUOTED "]; there are [budget], [cache] and [group NAME]",
                    name);
    return true;
}

static bool set(struct parser *parser, struct setting *setting, const char *key, const char *value,
                const char *parse(const char *, uint64_t *)) {
    uint64_t parsed;
    const char *problem = parse(value, &parsed);

    if (problem)
        return fail(parser, parser->line, "%s: '" QUOTED "' %s", key, value, problem);
    if (setting->line && setting->value != parsed)
        return fail(parser, parser->line, "%s was set to something else on line %u", key,
                    setting->line);
    *setting = (struct setting){parsed, parser->line};
    return true;
}

static bool set_cgroup(struct parser *parser, const char *value) {
    struct config_group *group = last_group(parser);

    if (group->cgroup)
        return fail(parser, parser->line, "this group has a cgroup already, on line %u",
                    group->cgroup_line);
    if (*value != '/')
        return fail(parser, parser->line,
                    "cgroup: '" QUOTED "' must start with /, as in /system.slice/NAME.service",
                    value);
    group->cgroup_line = parser->line;
    group->cgroup = cgroup_name_normalize(value);
    if (!group->cgroup)
        return fail_for_memory(parser);
    if (cgroup_name_below(group->cgroup, CGROUP_MOUNT))
        return fail(parser, parser->line,
                    "cgroup: leave out " CGROUP_MOUNT
                    ", and write the path as /proc/PID/cgroup does");

    for (const struct config_group *other = parser->config.groups; other < group; other++)
        if (strcmp(other->cgroup, group->cgroup) == 0)
            return fail(parser, parser->line, "cgroup " QUOTED " has a group already, on line %u",
                        group->cgroup, other->cgroup_line);
    return true;
}

static bool set_budget(struct parser *parser, struct budget_settings *settings, const char *key,
                       const char *value, const char *known_keys) {
    if (strcasecmp(key, "fill") == 0)
        return set(parser, &settings->fill, key, value, config_parse_fill);
    if (strcasecmp(key, "max_threads") == 0)
        return set(parser, &settings->max_threads, key, value, config_parse_count);
    return fail(parser, parser->line, "unknown key '" QUOTED "'; %s", key, known_keys);
}

static bool set_cache(struct parser *parser, const char *key, const char *value) {
    for (unsigned level = 0; level < CACHEBUDGET_LEVELS; level++) {
        size_t length = strlen(level_key(level));
        if (strncasecmp(key, level_key(level), length) != 0)
            continue;
        if (!key[length])
            return set(parser, &parser->config.sizes[level], key, value, config_parse_size);
        if (strcasecmp(key + length, "_cpus") == 0)
            return set(parser, &parser->config.sharers[level], key, value, config_parse_count);
    }
    return fail(parser, parser->line,
                "unknown key '" QUOTED "'; [cache] has l1d, l2, l3 and l4, and each with _cpus",
                key);
}

static bool assign(struct parser *parser, const char *key, char *value) {
    const char *problem = config_unquote(&value);

    if (problem)
        return fail(parser, parser->line, QUOTED ": " QUOTED " %s", key, value, problem);

    switch (parser->section) {
    case SECTION_BUDGET:
        return set_budget(parser, &parser->config.budget, key, value,
                          "[budget] has fill and max_threads");
    case SECTION_CACHE:
        return set_cache(parser, key, value);
    case SECTION_GROUP:
        if (strcasecmp(key, "cgroup") == 0)
            return set_cgroup(parser, value);
        return set_budget(parser, &last_group(parser)->budget, key, value,
                          "[group] has cgroup, fill and max_threads");
    default:
        return fail(parser, parser->line, "'" QUOTED "' comes before any [section]", key);
    }
}

static int on_assignment(void *context, const char *section, const char *key, const char *value) {
    struct parser *parser = context;

    (void)section;
    stpcpy(parser->text, value);
    bool is_good = assign(parser, key, parser->text);
    *parser->text = '\0';
    return is_good;
}

/* inih tells its handler of neither lines nor headers, and cuts a section's name short. */
static char *next_line(char *buffer, int size, void *context) {
    struct parser *parser = context;
    char *text = parser->text;

    if (*text)
        fail(parser, parser->line, "'" QUOTED "' is neither a [section] nor key = value", text);
    if (parser->result < 0 || feof(parser->file))
        return NULL;

    const char *problem = ++parser->line > CONFIG_LINES_MAX
                              ? "the file is too long: the limit is 20000 lines"
                              : config_read_line(parser->file, text);
    if (problem) {
        fail(parser, parser->line, "%s", problem);
    } else if (snprintf(buffer, (size_t)size, "%s", text) >= size - 1) {
        fail(parser, parser->line, "the line is too long: this inih takes %d bytes", size - 2);
    } else if (*text == '[') {
        start_section(parser, text);
        *text = '\0';
    }
    return parser->result < 0 ? NULL : buffer;
}

/* Without O_NONBLOCK a FIFO with no writer would hang the open. Reads then block as usual. */
static FILE *open_file(const char *path) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    FILE *file = fd < 0 || fcntl(fd, F_SETFL, 0) < 0 ? NULL : fdopen(fd, "r");

    if (file)
        take_fd(&fd);
    return file;
}

static int parse_file(struct parser *parser) {
    ini_max_line = CONFIG_LINE_MAX + 2;
    ini_allow_inline_comments = false; /* it would find one inside quotes */
    if (ini_parse_stream(next_line, parser, on_assignment, parser) < 0)
        fail_for_memory(parser);
    if (parser->result == 0)
        end_section(parser);
    return parser->result;
}

int config_load(struct config *config, const char *path, const char *root,
                struct config_error *error) {
    struct parser parser = {.error = error};
    char name[PATH_MAX];

    snprintf(name, sizeof name, "%s%s", path || !root ? "" : root, path ? path : DEFAULT_CONFIG);
    parser.config.path = strdup(name);
    parser.file = parser.config.path ? open_file(name) : NULL;

    int r = parser.file ? parse_file(&parser) : -errno;
    if (parser.file) {
        fclose(parser.file);
    } else if (!path && r == -ENOENT) {
        free(TAKE(parser.config.path));
        r = 0;
    } else {
        snprintf(error->text, sizeof error->text, "%s: %s", printable(name).text, strerror(-r));
    }

    config_release(r < 0 ? &parser.config : config);
    if (r == 0)
        *config = parser.config;
    return r;
}

void config_release(struct config *config) {
    for (size_t i = 0; i < config->group_count; i++) {
        free(config->groups[i].name);
        free(config->groups[i].cgroup);
    }
    free(config->groups);
    free(config->path);
    *config = (struct config){0};
}

static bool is_within(const struct cgroup_directory *directory, const char *ancestor) {
    return directory->name && cgroup_name_below(directory->name, ancestor);
}

const struct config_group *config_group_for(const struct config *config,
                                            const struct cgroup *cgroup) {
    const struct config_group *best = NULL;

    for (size_t i = 0; cgroup && i < config->group_count; i++) {
        const struct config_group *group = &config->groups[i];
        if ((is_within(&cgroup->cpuset, group->cgroup) || is_within(&cgroup->cpu, group->cgroup)) &&
            (!best || strlen(group->cgroup) > strlen(best->cgroup)))
            best = group;
    }
    return best;
}

struct budget_settings config_budget(const struct config *config,
                                     const struct config_group *group) {
    struct budget_settings settings = config->budget;

    if (group && group->budget.fill.line)
        settings.fill = group->budget.fill;
    if (group && group->budget.max_threads.line)
        settings.max_threads = group->budget.max_threads;
    return settings;
}

void config_policy(const struct config *config, const struct cgroup *cgroup,
                   struct policy *policy) {
    struct budget_settings settings = config_budget(config, config_group_for(config, cgroup));

    *policy = (struct policy){
        .fill = settings.fill.line ? (unsigned)settings.fill.value : DEFAULT_FILL,
        .max_threads = (unsigned)settings.max_threads.value,
    };
    for (unsigned level = 0; level < CACHEBUDGET_LEVELS; level++) {
        policy->sizes[level] = config->sizes[level].value;
        policy->sharers[level] = (uint32_t)config->sharers[level].value;
    }
}
