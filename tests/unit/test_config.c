#include <stdio.h>
#include <string.h>

#include "config/config.h"
#include "config/config_syntax.h"
#include "tests/unit/unit.h"

#define CONFIG(name) CLEANUP(config_release) struct config name = {0}

static int load(const struct fake_root *root, const char *text, struct config *config,
                struct config_error *error) {
    fake_write(root, text, DEFAULT_CONFIG);
    return config_load(config, NULL, root->path, error);
}

static unsigned fill_for(const struct config *config, const char *name) {
    struct cgroup cgroup = {.cpu.name = (char *)name};
    struct policy policy;

    config_policy(config, &cgroup, &policy);
    return policy.fill;
}

ROOT_TEST(a_file_as_people_type_it_means_what_the_clean_one_does) {
    const char *const spellings[] = {
        "[budget]\nfill = 50\n[cache]\nl2 = 2M\n[group a]\ncgroup = /a/b\nfill = 40",
        "\xef\xbb\xbf[budget]\r\nfill = 50\r\n[cache]\r\nl2 = 2M\r\n[group a]\r\ncgroup = "
        "/a/b\r\nfill = 40\r",
        "[budget]\rfill = 50\r[cache]\rl2 = 2M\r[group a]\rcgroup = /a/b\rfill = 40",
        "  [budget]\n\tfill=50\n [ cache ]\n  l2=2048k\n[group  a]\n  cgroup = /a/b/\n    fill : "
        "40",
        "[BUDGET]\nFill = 50%\n[Cache]\nL2 = 2 MiB\n[GROUP A]\nCGROUP = //a//b\nFILL = 40 %",
        "[budget]\nfill = \"50\"\n[cache]\nl2 = '2 mb'\n[group \"a\"]\ncgroup = \"/a/b/\"\nfill = "
        "'40%'",
        "# a\n; b\n[budget] # c\nfill = 50# it's\n[cache];d\nl2 = 2M;e\n[group a]\ncgroup = /a/b ; "
        "f\nfill = 40\t# g",
        "[budget]\nfill\xc2\xa0=\xc2\xa0"
        "50\nfill = 50\n[cache]\nl2 = 2.0M\n[group]\nfill = 40\ncgroup = \"/a/b\"#x",
    };
    struct config_error error;

    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        CONFIG(config);
        assert_int_equal(load(root, spellings[i], &config, &error), 0);
        assert_int_equal(config.sizes[L2].value, 2 * MIB);
        assert_int_equal(fill_for(&config, "/a"), 50);
        assert_int_equal(fill_for(&config, "/a/b"), 40);
    }
}

ROOT_TEST(a_mistake_is_named_with_its_line_and_changes_nothing) {
    const char *const cases[][2] = {
        {"[budget]\n\nfil = 50", ":3: unknown key 'fil'"},
        {"fill = 50", ":1: 'fill' comes before any [section]"},
        {"[budgets]", ":1: unknown section [budgets]"},
        {"[budget\nfill = 5", ":1: a section header must end with ]"},
        {"[budget]\nfill 50", ":2: 'fill 50' is neither"},
        {"[budget]\nfill = 0", ":2: fill: '0' is not a whole percentage"},
        {"[budget]\nfill = 101", ":2: fill: '101' is not"},
        {"[budget]\nfill = 0.7", ":2: fill: '0.7' is not"},
        {"[budget]\nfill =", ":2: fill: '' is not"},
        {"[budget]\nfill = \"50", ":2: fill: \"50 has no closing quote"},
        {"[budget]\nfill = 50\nfill = 60", ":3: fill was set to something else on line 2"},
        {"[budget]\nmax_threads = 0", ":2: max_threads: '0' is not a whole number from 1 to 8192"},
        {"[budget]\nmax_threads = 2.5", ":2: max_threads: '2.5' is not"},
        {"[budget]\nmax_threads = -1", ":2: max_threads: '-1' is not"},
        {"[cache]\nmax_threads = 2", ":2: unknown key 'max_threads'; [cache] has"},
        {"[cache]\nl2_cpus = 0-3", ":2: l2_cpus: '0-3' is not"},
        {"[cache]\nl2_cpus = 8193", ":2: l2_cpus: '8193' is not"},
        {"[cache]\nl2_cpu = 4", ":2: unknown key 'l2_cpu'"},
        {"[cache]\nl2 = 2048", ":2: l2: '2048' has no unit"},
        {"[cache]\nl2 = 2 parsecs", ":2: l2: '2 parsecs' is not a size"},
        {"[cache]\nl2 = 1,024K", ":2: l2: '1,024K' is not a size"},
        {"[cache]\nl2 = 1.024K", ":2: l2: '1.024K' is ambiguous"},
        {"[cache]\nl2 = 1e3K", ":2: l2: '1e3K' is not a size"},
        {"[cache]\nl2 = 9999G", ":2: l2: '9999G' is not between"},
        {"[group a]\nfill = 5\n[budget]", ":1: [group a] has no cgroup line"},
        {"[group a]\nfill = 5", ":1: [group a] has no cgroup line"},
        {"[group a]\ncgroup = a.service", ":2: cgroup: 'a.service' must start with /"},
        {"[group a]\ncgroup = /sys/fs/cgroup/a", ":2: cgroup: leave out /sys/fs/cgroup"},
        {"[group a]\ncgroup = /a\n[group b]\ncgroup = /a/",
         ":4: cgroup /a has a group already, on line 2"},
        {"[budget]\n\x1b[2J = 1", ":2: unknown key '\\x1b[2J'"},
    };
    struct config_error error;
    CONFIG(config);

    assert_int_equal(load(root, "[budget]\nfill = 33", &config, &error), 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(load(root, cases[i][0], &config, &error), -EINVAL);
        if (!strstr(error.text, cases[i][1]) || !strstr(error.text, DEFAULT_CONFIG))
            fail_msg("expected %s, got %s", cases[i][1], error.text);
        assert_int_equal(config.budget.fill.value, 33);
    }
}

ROOT_TEST(the_tail_of_a_long_comment_never_sets_a_key) {
    struct config_error error;
    char text[CONFIG_LINE_MAX + 64];
    CONFIG(config);

    for (int width = CONFIG_LINE_MAX - 12; width < CONFIG_LINE_MAX + 5; width++) {
        int length = snprintf(text, sizeof text, "[budget]\n#%*sfill = 1", width, "");
        bool fits = length - (int)strlen("[budget]\n") <= CONFIG_LINE_MAX;
        assert_int_equal(load(root, text, &config, &error), fits ? 0 : -EINVAL);
        assert_true(fits || strstr(error.text, ":2: the line is too long"));
        assert_int_equal(config.budget.fill.line, 0);
    }

    snprintf(text, sizeof text, "[group a]\ncgroup=/%0*d\nfill=9", CONFIG_LINE_MAX - 8, 7);
    assert_int_equal(load(root, text, &config, &error), 0);
    assert_int_equal(strlen(config.groups[0].cgroup), CONFIG_LINE_MAX - 7);
    assert_int_equal(config.groups[0].budget.fill.line, 3);
}

ROOT_TEST(only_a_quote_that_starts_the_value_hides_a_comment) {
    const char *const cases[][2] = {
        {"\"/a ;b\"", "/a ;b"}, {"'/a #b' ; c", "/a #b"},  {"'/a \" ;b'", "/a \" ;b"},
        {"/a;b ;c", "/a;b"},    {"/a \"b ;c\"", "/a \"b"}, {"/a=b:c", "/a=b:c"},
    };
    struct config_error error;
    char text[64];
    CONFIG(config);

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        snprintf(text, sizeof text, "[group a]\ncgroup = %s", cases[i][0]);
        assert_int_equal(load(root, text, &config, &error), 0);
        assert_string_equal(config.groups[0].cgroup, cases[i][1]);
    }
}

ROOT_TEST(a_long_bad_line_is_still_named_with_its_cause) {
    const char *const cases[][3] = {
        {"[budget]\n", "", "is neither"},
        {"[budget]\n", "= 1", "[budget] has fill"},
        {"[budget]\nfill = ", "", "is not a whole percentage"},
        {"[group a]\ncgroup = '", "", "has no closing quote"},
        {"[group ", "]", "has no cgroup line"},
    };
    struct config_error error;
    char text[CONFIG_LINE_MAX];
    CONFIG(config);

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        snprintf(text, sizeof text, "%s%04000d%s", cases[i][0], 0, cases[i][1]);
        assert_int_equal(load(root, text, &config, &error), -EINVAL);
        assert_non_null(strstr(error.text, cases[i][2]));
    }
}

ROOT_TEST(what_is_no_text_file_is_refused_and_only_the_default_may_be_missing) {
    struct config_error error;
    CONFIG(config);

    assert_int_equal(config_load(&config, NULL, root->path, &error), 0);
    assert_int_equal(fill_for(&config, "/"), 70);
    assert_int_equal(config_load(&config, "/nonexistent/x", NULL, &error), -ENOENT);
    assert_string_equal(error.text, "/nonexistent/x: No such file or directory");
    assert_int_equal(config_load(&config, root->path, NULL, &error), -EINVAL);
    assert_non_null(strstr(error.text, "Is a directory"));
    assert_int_equal(config_load(&config, "/dev/zero", NULL, &error), -EINVAL);
    assert_non_null(strstr(error.text, ":1: has a NUL byte"));
}

ROOT_TEST(the_longest_path_wins_by_whole_components) {
    struct config_error error;
    CONFIG(config);

    assert_int_equal(load(root,
                          "[group one]\n"
                          "cgroup = /a/b\nfill = 20\n"
                          "[group two]\n"
                          "cgroup = /a\nfill = 10\n"
                          "[group odd]\ncgroup = /a/x#1;2\nfill = 30\n"
                          "[group inherits]\ncgroup = /a/b/c\n"
                          "[cache]\nl1d = 48K\nl2 = 1.25M\nl3 = 1.125M",
                          &config, &error),
                     0);
    assert_int_equal(fill_for(&config, "/a/b/d"), 20);
    assert_int_equal(fill_for(&config, "/a/bb"), 10);
    assert_int_equal(fill_for(&config, "/ab"), 70);
    assert_int_equal(fill_for(&config, "/a/x#1;2"), 30);
    assert_int_equal(fill_for(&config, "/a/b/c"), 70);
    assert_int_equal(config.sizes[L2].value, 1280 * KIB);
    assert_int_equal(config.sizes[L3].value, 1152 * KIB);
}

ROOT_TEST(groups_may_share_a_label_of_any_length) {
    struct config_error error;
    char text[1024];
    CONFIG(config);

    snprintf(text, sizeof text,
             "[group %099d]\ncgroup=/a\nfill=1\n[group %099d]\ncgroup=/b\nfill=2", 0, 0);
    assert_int_equal(load(root, text, &config, &error), 0);
    assert_int_equal(strlen(config.groups[1].name), 99);
    assert_int_equal(fill_for(&config, "/a"), 1);
    assert_int_equal(fill_for(&config, "/b"), 2);
}

ROOT_TEST(the_shipped_file_has_a_valid_example_of_every_key) {
    FILE *file = fopen("systemd/cachebudget.conf", "r");
    char text[4096] = "", line[128], *end = text;
    struct config_error error;
    CONFIG(config);

    while (fgets(line, sizeof line, file))
        end = stpcpy(end, line + (line[0] == '#' && line[1] != ' '));
    fclose(file);
    assert_int_equal(load(root, text, &config, &error), 0);
    assert_true(config.budget.fill.line && config.budget.max_threads.line);
    assert_true(config.groups[0].budget.fill.line && config.groups[0].budget.max_threads.line);
    for (unsigned level = 0; level < CACHEBUDGET_LEVELS; level++)
        assert_true(config.sizes[level].line && config.sharers[level].line);
}
