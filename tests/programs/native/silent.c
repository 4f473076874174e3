/* Prints a team's size, in a program that does not report to the preload, as mold 3.0 links them.
 */
#include <stdio.h>

int asked_team(int count, int is_parallel);

__attribute__((visibility("hidden"))) void __gmon_start__(void);

void __gmon_start__(void) {
}

int main(void) {
    return printf("%d\n", asked_team(3, 1)) < 0;
}
