#include "core/basics/number.h"

#include <string.h>

#include "core/basics/util.h"

const char *skip_space(const char *text) {
    while (*text == ' ' || (*text >= '\t' && *text <= '\r'))
        text++;
    return text;
}

bool switch_is_on(const char *value) {
    return value && *skip_space(value) && strcmp(value, "0") != 0;
}

int number_scan(const char **text, uint64_t *value) {
    const char *at = *text;
    uint64_t sum = 0;

    for (; *at >= '0' && *at <= '9'; at++)
        if (__builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, *at - '0', &sum))
            return -ERANGE;
    if (at == *text)
        return -EINVAL;
    *text = at;
    *value = sum;
    return 0;
}

int number_parse(const char *text, uint64_t *value) {
    uint64_t number;

    text = skip_space(text);
    int r = number_scan(&text, &number);
    if (r < 0)
        return r;
    if (*skip_space(text))
        return -EINVAL;
    *value = number;
    return 0;
}

uint64_t number_at_start(const char *text) {
    uint64_t number = 0;

    if (text) {
        text = skip_space(text);
        number_scan(&text, &number);
    }
    return number;
}

bool number_list_has(const char *list, uint64_t wanted) {
    for (uint64_t number; number_scan(&list, &number) == 0; list = skip_space(list))
        if (number == wanted)
            return true;
    return false;
}

char *number_format(char *to, unsigned value) {
    if (value >= 10)
        to = number_format(to, value / 10);
    *to++ = (char)('0' + value % 10);
    *to = '\0';
    return to;
}

int size_parse(const char *text, uint64_t *bytes) {
    uint64_t count, unit = KIB;

    text = skip_space(text);
    int r = number_scan(&text, &count);
    if (r < 0)
        return r;

    text = skip_space(text);
    if (*text == 'M' || *text == 'm')
        unit = MIB;
    else if (*text == 'G' || *text == 'g')
        unit = GIB;
    if (*text && strchr("KkMmGg", *text))
        text++;

    if (*skip_space(text) || count == 0)
        return -EINVAL;
    if (count > CACHE_SIZE_MAX / unit)
        return -ERANGE;
    *bytes = count * unit;
    return 0;
}
