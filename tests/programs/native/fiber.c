/* Factors a matrix from the very top of a fiber's stack, under a guard page, and prints the result.
 */
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>

#define STACK_SIZE ((size_t)1 << 20)
#define GUARD_SIZE ((size_t)64 << 10)

void dpotrf_(const char *triangle, const int *order, double *matrix, const int *stride, int *error);

static const int order = 1;
static double matrix = 49;
static int error = -1;

static void factor(void) {
    dpotrf_("L", &order, &matrix, &order, &error);
}

int main(void) {
    static ucontext_t caller, fiber;
    char *stack = mmap(NULL, STACK_SIZE + GUARD_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (stack == MAP_FAILED || mprotect(stack + STACK_SIZE, GUARD_SIZE, PROT_NONE) < 0 ||
        getcontext(&fiber) < 0)
        return 1;
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    fiber.uc_link = &caller;
    makecontext(&fiber, factor, 0);
    return swapcontext(&caller, &fiber) < 0 || printf("[%g, %d]\n", matrix, error) < 0;
}
