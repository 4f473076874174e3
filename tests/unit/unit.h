/* Makes a file of tests a cmocka program, and gives it what most of them use. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/basics/util.h"
#include "tests/support/fake_root.h"
#include "tests/support/random.h"

#define TESTS_MAX 64

static struct CMUnitTest unit_tests[TESTS_MAX]; /* cmocka passes over the empty ones */

int main(void) {
    return cmocka_run_group_tests(unit_tests, NULL, NULL);
}

/* TEST(name) { ... } adds a test; ROOT_TEST(name) one that is given an empty `root`. */
#define TEST(name) NUMBERED_TEST(name, __COUNTER__)

#define NUMBERED_TEST(name, number)                                                                \
    _Static_assert((number) < TESTS_MAX, "the file has too many tests");                           \
    static void name(void **state);                                                                \
    __attribute__((constructor)) static void add_##name(void) {                                    \
        unit_tests[number] = (struct CMUnitTest)cmocka_unit_test(name);                            \
    }                                                                                              \
    static void name(void **state __attribute__((unused)))

#define ROOT_TEST(name)                                                                            \
    static void name##_in(const struct fake_root *root);                                           \
    TEST(name) {                                                                                   \
        CLEANUP(fake_root_remove) struct fake_root root;                                           \
        fake_root_make(&root);                                                                     \
        name##_in(&root);                                                                          \
    }                                                                                              \
    static void name##_in(const struct fake_root *root)

#define assert_cpus(set, list)                                                                     \
    do {                                                                                           \
        AUTO_FREE char *text_ = cpuset_format(set);                                                \
        assert_string_equal(text_, list);                                                          \
    } while (0)
