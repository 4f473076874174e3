/*
 * HotSpot exports tables that describe its own structs, for debuggers and profilers. They give the
 * layout of its flags, so nothing here depends on a release.
 */
#include "preload/runtimes/jvm_flags.h"

#include <stdio.h>

#include "core/basics/util.h"

#define AT(type, base, offset) (*(type const *)((const char *)(base) + (offset)))

/* A `table` is "Struct", with an entry for each member, or "Type". */
static const void *table_symbol(const struct object *library, const char *table,
                                const char *suffix) {
    char name[64];

    snprintf(name, sizeof name, "gHotSpotVM%s%s", table, suffix);
    return object_symbol(library, name);
}

/* The struct is JVMFlag since JDK 11, and was Flag. */
static bool is_flag_type(const char *name) {
    return strcmp(name, "JVMFlag") == 0 || strcmp(name, "Flag") == 0;
}

/* Points to one `column` of the entry for the flag's struct, or for its `member`; or is NULL. */
static const void *look_up(const struct object *library, const char *member, const char *column) {
    const char *table = member ? "Struct" : "Type";
    const char *const *entries = table_symbol(library, table, "s");
    const uint64_t *stride = table_symbol(library, table, "EntryArrayStride");
    const uint64_t *type = table_symbol(library, table, "EntryTypeNameOffset");
    const uint64_t *field = table_symbol(library, "Struct", "EntryFieldNameOffset");
    const uint64_t *wanted = table_symbol(library, table, column);

    if (!entries || !stride || !type || !field || !wanted)
        return NULL;
    for (const char *entry = *entries; entry && AT(char *, entry, *type); entry += *stride)
        if (is_flag_type(AT(char *, entry, *type)) &&
            (!member || strcmp(AT(char *, entry, *field), member) == 0))
            return entry + *wanted;
    return NULL;
}

void *jvm_flag(const struct object *library, const char *name) {
    const char *const *const *flags = look_up(library, "flags", "EntryAddressOffset");
    const size_t *const *count = look_up(library, "numFlags", "EntryAddressOffset");
    const uint64_t *name_offset = look_up(library, "_name", "EntryOffsetOffset");
    const uint64_t *value_offset = look_up(library, "_addr", "EntryOffsetOffset");
    const uint64_t *size = look_up(library, NULL, "EntrySizeOffset");

    if (!flags || !count || !name_offset || !value_offset || !size)
        return NULL;
    for (size_t i = 0; i < **count; i++) {
        const char *flag = **flags + i * *size, *flag_name = AT(char *, flag, *name_offset);
        if (flag_name && strcmp(flag_name, name) == 0)
            return AT(void *, flag, *value_offset);
    }
    return NULL;
}
