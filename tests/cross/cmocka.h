/*
 * The part of cmocka's interface that the library's unit tests use, for platforms that the
 * distribution packages no cmocka for. It prints as cmocka does, for tests/run.sh, but the first
 * failure ends the program.
 */
#pragma once

#include <err.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct CMUnitTest {
    const char *name;
    void (*run)(void **state);
};

static jmp_buf skipping;

#define print_message printf
#define skip() longjmp(skipping, 1)
#define fail_msg(format, ...)                                                                      \
    errx(EXIT_FAILURE, "%s:%d: " format, __FILE__, __LINE__, ##__VA_ARGS__)
#define fail() fail_msg("failed")

#define assert_true(condition) ((condition) ? (void)0 : fail_msg("false: %s", #condition))
#define assert_false(condition) assert_true(!(condition))
#define assert_ptr_equal(a, b) assert_true((const void *)(a) == (const void *)(b))
#define assert_ptr_not_equal(a, b) assert_true((const void *)(a) != (const void *)(b))
#define assert_null(pointer) assert_ptr_equal(pointer, NULL)
#define assert_non_null(pointer) assert_ptr_not_equal(pointer, NULL)
#define assert_string_equal(a, b) assert_true(strcmp(a, b) == 0)
#define assert_memory_equal(a, b, size) assert_true(memcmp(a, b, size) == 0)
#define assert_int_not_equal(a, b) assert_true((uintmax_t)(a) != (uintmax_t)(b))

#define assert_in_range(value, least, most)                                                        \
    require_range((uintmax_t)(value), (uintmax_t)(least), (uintmax_t)(most), __FILE__, __LINE__)
#define assert_int_equal(a, b) require_equal((uintmax_t)(a), (uintmax_t)(b), __FILE__, __LINE__)

static inline void require_range(uintmax_t value, uintmax_t least, uintmax_t most, const char *file,
                                 int line) {
    if (value < least || value > most)
        errx(EXIT_FAILURE, "%s:%d: %ju is not from %ju to %ju", file, line, value, least, most);
}

static inline void require_equal(uintmax_t a, uintmax_t b, const char *file, int line) {
    if (a != b)
        errx(EXIT_FAILURE, "%s:%d: %jd is not %jd", file, line, (intmax_t)a, (intmax_t)b);
}

#define cmocka_unit_test(test) ((struct CMUnitTest){#test, test})
#define cmocka_run_group_tests(tests, ...) run_group(tests, sizeof(tests) / sizeof *(tests))

/* qemu-user can fork while another thread holds one of its own locks, which hangs the child. */
static inline void skip_if_it_hangs_the_emulator(const struct CMUnitTest *test) {
    const char *emulator = getenv("EMULATOR");

    if (emulator && *emulator && strstr(test->name, "forked_while_another_thread")) {
        puts("qemu-user cannot fork beside a busy thread");
        skip();
    }
}

static inline void run_test(const struct CMUnitTest *test) {
    printf("[ RUN      ] %s\n", test->name);
    fflush(stdout);
    if (setjmp(skipping) == 0) {
        skip_if_it_hangs_the_emulator(test);
        test->run(NULL);
        printf("[       OK ] %s\n", test->name);
    } else {
        printf("[  SKIPPED ] %s\n", test->name);
    }
}

static inline int run_group(const struct CMUnitTest *tests, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (tests[i].run)
            run_test(&tests[i]);
    return EXIT_SUCCESS;
}
