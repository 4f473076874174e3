#include "cli/top/top_print.h"

#include <inttypes.h>
#include <math.h>

#include "cli/budget_print.h"
#include "cli/cgroup_text.h"
#include "cli/output.h"

#define COLUMNS "%9s %8s %6s %6s %8s %7s  "
#define HEADING_LINES 3
#define NAME_WIDTH_MIN 8

#define HOME "\033[H"
#define CLEAR_LINE "\033[2K"
#define CLEAR_BELOW "\033[J"
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"
#define BOLD "\033[1m"
#define REVERSE "\033[7m"
#define PLAIN "\033[m"

static json_t *rate_json(double rate) {
    return isnan(rate) ? json_null() : json_real(round(rate * 10000) / 10000);
}

static json_t *row_json(const struct top_row *row) {
    const struct cachebudget *budget = &row->cgroup->budget;
    enum follows follows = followers_verdict(row->followers);

    return json_pack(
        "{so ss si so sb so so so so so so}", "cgroup", cgroup_json(row->cgroup->name), "name",
        row->name, "threads", budget->threads, "quota", quota_json(budget), "guessed",
        (budget->guesses & CACHEBUDGET_GUESSED_LIMITS) != 0, "used", rate_json(row->used),
        "throttled", rate_json(row->throttled), "pressure", rate_json(row->pressure), "runnable",
        count_json(row->cgroup->threads.runnable), "existing_threads",
        count_json(row->cgroup->threads.all), "follows",
        follows == FOLLOWS_UNKNOWN ? json_null() : json_boolean(follows >= FOLLOWS_AT_START));
}

json_t *top_json(const struct sampler *sampler) {
    json_t *cgroups = json_array();

    for (size_t i = 0; i < sampler->list.count; i++)
        json_array_append_new(cgroups, row_json(sampler->worst_first[i]));
    return json_pack("{so}", "cgroups", cgroups);
}

static struct short_text cell(double value, int decimals, const char *unit) {
    struct short_text result = {"-"};

    if (!isnan(value))
        snprintf(result.text, sizeof result.text, "%.*f%s", decimals, value, unit);
    return result;
}

static void print_heading(void) {
    printf(COLUMNS "name", "throttled", "pressure", "used", "budget", "runnable", "follows");
}

/* All but the name. Returns the width. */
static int print_numbers(const struct top_row *row) {
    uint64_t runnable =
        row->cgroup->threads_are_counted ? row->cgroup->threads.runnable : USAGE_UNKNOWN;
    static const char *const follows[] = {"-", "no", "partly", "start", "yes"};

    return printf(COLUMNS, cell(100 * row->throttled, 0, "%").text,
                  cell(100 * row->pressure, 0, "%").text, cell(row->used, 2, "").text,
                  threads_text(&row->cgroup->budget).text,
                  cell(runnable == USAGE_UNKNOWN ? NAN : (double)runnable, 0, "").text,
                  follows[followers_verdict(row->followers)]);
}

void print_top_table(const struct sampler *sampler) {
    print_heading();
    puts(" (cgroup)");
    for (size_t i = 0; i < sampler->list.count; i++) {
        const struct top_row *row = sampler->worst_first[i];
        AUTO_FREE char *cgroup = cgroup_text(row->cgroup->name);
        print_numbers(row);
        fputs(row->name, stdout);
        if (strcmp(cgroup, row->name) != 0)
            printf(" (%s)", cgroup);
        putchar('\n');
    }
}

/* The last line is left to the cursor. */
size_t top_screen_rows(const struct sampler *sampler, unsigned lines) {
    return MIN(sampler->list.count, MAX(lines, HEADING_LINES + 2) - HEADING_LINES - 1);
}

/* Its end tells more than its start. No character is wider than its bytes. */
static void print_name_within(const char *name, int width) {
    int excess = (int)strlen(name) - MAX(width, NAME_WIDTH_MIN);

    if (excess > 0) {
        for (name += excess + (int)strlen("..."); (*name & 0xc0) == 0x80;)
            name++;
        fputs("...", stdout);
    }
    fputs(name, stdout);
}

void print_top_screen(const struct sampler *sampler, size_t count, unsigned columns) {
    size_t total = sampler->list.count, throttled = 0;

    for (size_t i = 0; i < total; i++)
        throttled += sampler->rows[i].throttled > 0;
    printf(HOME WRAP_OFF CLEAR_LINE "%s  %zu cgroup%s, %zu throttled; worst first; q quits\n",
           clock_text().text, total, plural(total), throttled);
    fputs(CLEAR_LINE "\n" CLEAR_LINE REVERSE, stdout);
    print_heading();
    puts(PLAIN);

    for (size_t i = 0; i < count; i++) {
        const struct top_row *row = sampler->worst_first[i];
        fputs(row->throttled > 0 ? CLEAR_LINE BOLD : CLEAR_LINE, stdout);
        print_name_within(row->name, (int)columns - print_numbers(row));
        puts(PLAIN);
    }
    fputs(CLEAR_BELOW WRAP_ON, stdout);
}
