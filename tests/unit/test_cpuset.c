#include <sched.h>
#include <string.h>

#include "core/basics/number.h"
#include "tests/unit/unit.h"

TEST(lists_parse_as_the_kernel_and_people_write_them) {
    const char *const cases[][2] = {
        {"0-2,48-50\n", "0-2,48-50"}, {"", ""},         {"\n", ""},
        {" 3 , 1 - 2 ", "1-3"},       {"8191", "8191"}, {"0-8191", "0-8191"},
        {"63-64,1,1", "1,63-64"},     {"7-7\r\n", "7"},
    };
    struct cpuset set;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(cpuset_parse_list(cases[i][0], &set), 0);
        assert_cpus(&set, cases[i][1]);
    }
}

TEST(a_bad_list_leaves_the_set_alone) {
    const char *const invalid[] = {"abc", "1,", ",1", "1-", "-1", "3-1", "1 2", "1--2", "0x1"};
    const char *const too_high[] = {"8192", "0-8192", "1,99999999999999999999999"};
    struct cpuset set = cpus_of("5");

    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        assert_int_equal(cpuset_parse_list(invalid[i], &set), -EINVAL);
    for (size_t i = 0; i < COUNT_OF(too_high); i++)
        assert_int_equal(cpuset_parse_list(too_high[i], &set), -ERANGE);
    assert_cpus(&set, "5");
}

TEST(maps_are_read_from_the_right) {
    const char *const cases[][2] = {
        {"00000002,00000000,00000002\n", "1,65"},
        {"F", "0-3"},
        {"0040", "6"},
        {"0", ""},
        {"1,80000000", "31-32"},
    };
    const char *const invalid[] = {"", ",1", "1,", "1,,1", "100000000", "xyz", "1 1"};
    struct cpuset set;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(cpuset_parse_map(cases[i][0], &set), 0);
        assert_cpus(&set, cases[i][1]);
    }
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        assert_int_equal(cpuset_parse_map(invalid[i], &set), -EINVAL);
}

TEST(a_map_may_be_long_but_not_name_a_cpu_past_the_limit) {
    char text[4096] = "0", *end = text + 1;
    struct cpuset set;

    end = stpcpy(end, ",80000000");
    for (unsigned group = 1; group < CACHEBUDGET_MAX_CPUS / 32; group++)
        end = stpcpy(end, ",00000000");
    assert_int_equal(cpuset_parse_map(text, &set), 0);
    assert_cpus(&set, "8191");
    text[0] = '1';
    assert_int_equal(cpuset_parse_map(text, &set), -ERANGE);
}

TEST(random_sets_survive_every_form) {
    uint64_t seed = 1;

    for (unsigned round = 0; round < 200; round++) {
        unsigned end = random_in(&seed, 1, CACHEBUDGET_MAX_CPUS), count = 0, last = 0;
        unsigned density = random_in(&seed, 1, 99);
        unsigned long mask[CACHEBUDGET_MAX_CPUS / 8 / sizeof(long)];
        struct cpuset set = {0}, again;

        for (unsigned cpu = 0; cpu < end; cpu++)
            if (random_in(&seed, 0, 99) < density) {
                cpuset_add(&set, cpu);
                count++;
                last = cpu + 1;
            }
        assert_int_equal(cpuset_count(&set), count);
        assert_int_equal(cpuset_end(&set), last);

        AUTO_FREE char *text = cpuset_format(&set);
        again = cpus_of(text);
        assert_true(cpuset_equal(&set, &again));

        assert_int_equal(cpuset_to_mask(&set, mask, sizeof mask), 0);
        for (unsigned cpu = 0; cpu < end; cpu++)
            assert_int_equal(CPU_ISSET_S(cpu, sizeof mask, (cpu_set_t *)mask) != 0,
                             cpuset_has(&set, cpu));
        cpuset_from_mask(&again, mask, sizeof mask);
        assert_true(cpuset_equal(&set, &again));
    }
}

TEST(a_mask_that_is_too_small_is_left_alone) {
    struct cpuset set = cpus_of("1,64");
    uint64_t mask = 42;

    assert_int_equal(cpuset_to_mask(&set, &mask, sizeof mask), -ERANGE);
    assert_int_equal(mask, 42);
}

TEST(sizes_take_any_unit_and_default_to_kib) {
    const char *const two_mib[] = {"2048", "2M", "2048k", "2048K\n", "2m", " 2 M "};
    const char *const invalid[] = {"",
                                   "abc",
                                   "0",
                                   "0K",
                                   "-1K",
                                   "2X",
                                   "K",
                                   "1.5M",
                                   "2MM",
                                   "18446744073709551616",
                                   "18014398509481984K",
                                   "1025G"};
    uint64_t bytes;

    for (size_t i = 0; i < COUNT_OF(two_mib); i++) {
        assert_int_equal(size_parse(two_mib[i], &bytes), 0);
        assert_int_equal(bytes, 2 * MIB);
    }
    assert_int_equal(size_parse("8g", &bytes), 0);
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        assert_true(size_parse(invalid[i], &bytes) < 0);
    assert_int_equal(bytes, 8 * GIB);
}
