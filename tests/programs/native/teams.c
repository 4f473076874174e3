/* OpenMP code that no adapter knows. Each function returns the size of a team. */
#include <omp.h>

int promised_team(void);
int default_team(void);
int limited_team(int count);
int asked_team(int count, int is_parallel);

int limited_team(int count) {
    omp_set_num_threads(count);
    return default_team();
}

int promised_team(void) {
    return omp_get_max_threads();
}

int default_team(void) {
    int size = 0;

#pragma omp parallel reduction(+ : size)
    size++;
    return size;
}

int asked_team(int count, int is_parallel) {
    int size = 0;

#pragma omp parallel num_threads(count) if (is_parallel) reduction(+ : size)
    size++;
    return size;
}
