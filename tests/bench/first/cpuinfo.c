#include <cpuinfo.h>

#include "tests/bench/first/first.h"

int main(void) {
    return print_time(cpuinfo_initialize);
}
