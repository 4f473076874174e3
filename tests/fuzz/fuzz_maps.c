/* A process's map. Each mapping that is found is a line of it, cut off at the front. */
#include "core/basics/maps.h"
#include "tests/fuzz/fuzz.h"

FUZZ_TEXT(text) {
    const char *rest = text, *before = text;

    for (struct mapping mapping; mapping_next(&rest, &mapping); before = rest) {
        assert(rest > before && !strchr(mapping.path, '\n') && !strchr(mapping.name, '/'));
        assert(memmem(before, (size_t)(rest - before), mapping.path, strlen(mapping.path)));
    }
    assert(!*rest);
}
