/* OpenMP code that the catalogue does not know. Prints its default count and its team's size. */
#include <omp.h>
#include <stdio.h>

int main(void) {
    int count = omp_get_max_threads(), team = 0;

#pragma omp parallel reduction(+ : team)
    team++;
    printf("[%d, %d]\n", count, team);
    return 0;
}
