#include <string.h>

#include "core/basics/text.h"
#include "tests/unit/unit.h"

TEST(sizes_read_in_kib_and_mib_and_never_round_up) {
    assert_string_equal(size_text(64).text, "64 B");
    assert_string_equal(size_text(48 * KIB).text, "48 KiB");
    assert_string_equal(size_text(734003).text, "716 KiB");
    assert_string_equal(size_text(MIB - 1).text, "1023 KiB");
    assert_string_equal(size_text(1280 * KIB).text, "1.25 MiB");
    assert_string_equal(size_text(28160 * KIB).text, "27.5 MiB");
}

TEST(outside_text_cannot_drive_a_terminal) {
    assert_string_equal(printable("a\\x2db \"é\" 日本").text, "a\\x2db \"é\" 日本");
    assert_string_equal(printable("\x1b[2J\n\x7f").text, "\\x1b[2J\\x0a\\x7f");
    assert_string_equal(printable("\xc2\x9b").text, "\\xc2\\x9b");
    assert_string_equal(printable("\xff\xc3").text, "\\xff\\xc3");
    assert_string_equal(printable("\xed\xa0\x80").text, "\\xed\\xa0\\x80");
    assert_string_equal(printable("\xd8\x9c").text, "\\xd8\\x9c");
}

TEST(only_the_copy_keeps_all_of_a_long_text) {
    char text[2001] = "";

    memset(text, '\1', sizeof text - 1);
    struct long_text cut = printable(text);
    AUTO_FREE char *whole = printable_copy(text);
    assert_string_equal(strchr(cut.text, '.'), "...");
    assert_int_equal(strlen(whole), 8000);
}
