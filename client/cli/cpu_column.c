#include "client/cli/cpu_column.h"

#include <string.h>

#include "client/cli/output.h"

struct list_text short_list(const struct cpuset *set) {
    AUTO_FREE char *list = must(cpuset_format(set));
    struct list_text result;

    if (strlen(list) >= sizeof result.text)
        stpcpy(memrchr(list, ',', sizeof result.text - strlen(",...")), ",...");
    stpcpy(result.text, list);
    return result;
}
