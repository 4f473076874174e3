#include "core/budget/job_share.h"
#include "tests/unit/unit.h"

#define ENVIRONMENT(...) ((char *const[]){__VA_ARGS__, NULL})

static void check(uint32_t own, uint32_t group, char *const *environment, uint32_t threads,
                  const char *variable) {
    struct cachebudget budget = {.threads = own, .group_threads = group};
    struct job_share share = job_share(&budget, environment);

    assert_int_equal(share.threads, threads);
    assert_string_equal(share.variable ? share.variable : "", variable);
}

TEST(schedulers_state_a_share) {
    check(128, 128, ENVIRONMENT("SLURM_CPUS_ON_NODE=64", "SLURM_CPUS_PER_TASK=32"), 32,
          "SLURM_CPUS_PER_TASK");
    check(128, 128, ENVIRONMENT("SLURM_CPUS_ON_NODE=64"), 64, "SLURM_CPUS_ON_NODE");
    check(128, 128, ENVIRONMENT("NSLOTS= 8\n"), 8, "NSLOTS");
    check(128, 128, ENVIRONMENT("PBS_NUM_PPN=6"), 6, "PBS_NUM_PPN");
    check(128, 128, ENVIRONMENT("LSB_DJOB_NUMPROC=5"), 5, "LSB_DJOB_NUMPROC");
    check(128, 128, ENVIRONMENT("NCPUS=4", "PBS_JOBID=7.server"), 4, "NCPUS");
    check(128, 128, ENVIRONMENT("NCPUS=4"), 128, "");
    check(16, 16, ENVIRONMENT("SLURM_CPUS_PER_TASK=32"), 16, "");
}

TEST(what_is_no_count_is_ignored) {
    check(8, 8, NULL, 8, "");
    check(8, 8,
          ENVIRONMENT("SLURM_CPUS_PER_TASK=", "NSLOTS=0", "PBS_NUM_PPN=-2", "LSB_DJOB_NUMPROC=2x",
                      "MPI_LOCALNRANKS=4294967298", "SLURM_CPUS_ON_NODE_2=1", "LOCAL_WORLD_SIZE",
                      "SLURM_STEP_TASKS_PER_NODE=2(x3"),
          8, "");
}

TEST(ranks_divide_the_group_but_not_their_own_affinity) {
    char *const *four = ENVIRONMENT("OMPI_COMM_WORLD_LOCAL_SIZE=4");

    check(128, 128, four, 32, "OMPI_COMM_WORLD_LOCAL_SIZE");
    check(32, 128, four, 32, "");
    check(8, 128, four, 8, "");
    check(64, 128, four, 32, "OMPI_COMM_WORLD_LOCAL_SIZE"); /* two ranks on each package */
    check(2, 2, four, 1, "OMPI_COMM_WORLD_LOCAL_SIZE");
}

TEST(ranks_divide_a_job_once) {
    check(128, 128,
          ENVIRONMENT("SLURM_CPUS_ON_NODE=32", "SLURM_CPUS_PER_TASK=8", "MPI_LOCALNRANKS=4"), 8,
          "SLURM_CPUS_PER_TASK");
    check(128, 128,
          ENVIRONMENT("SLURM_CPUS_ON_NODE=32", "SLURM_CPUS_PER_TASK=32", "LOCAL_WORLD_SIZE=4"), 8,
          "LOCAL_WORLD_SIZE");
    check(8, 8, ENVIRONMENT("SLURM_CPUS_PER_TASK=8", "SLURM_STEP_TASKS_PER_NODE=4"), 8, "");
}

TEST(srun_lists_tasks_by_node) {
    char list[] = "SLURM_STEP_TASKS_PER_NODE=2(x3),4,8(x2)";

    check(64, 64, ENVIRONMENT(list, "SLURM_NODEID=2"), 32, "SLURM_STEP_TASKS_PER_NODE");
    check(64, 64, ENVIRONMENT(list, "SLURM_NODEID=3"), 16, "SLURM_STEP_TASKS_PER_NODE");
    check(64, 64, ENVIRONMENT(list, "SLURM_NODEID=5"), 8, "SLURM_STEP_TASKS_PER_NODE");
    check(64, 64, ENVIRONMENT(list, "SLURM_NODEID=6"), 64, "");
}

TEST(torchrun_divides_the_task_that_srun_gave_it) {
    check(128, 128,
          ENVIRONMENT("SLURM_CPUS_PER_TASK=32", "SLURM_STEP_TASKS_PER_NODE=2", "LOCAL_WORLD_SIZE=4",
                      "TORCHELASTIC_RUN_ID=none"),
          8, "SLURM_CPUS_PER_TASK");
    check(128, 128,
          ENVIRONMENT("SLURM_STEP_TASKS_PER_NODE=2", "LOCAL_WORLD_SIZE=4",
                      "TORCHELASTIC_RUN_ID=none"),
          16, "LOCAL_WORLD_SIZE");
    /* With no torchrun, the variable counts srun's own tasks. */
    check(
        128, 128,
        ENVIRONMENT("SLURM_CPUS_PER_TASK=32", "SLURM_STEP_TASKS_PER_NODE=2", "LOCAL_WORLD_SIZE=2"),
        32, "SLURM_CPUS_PER_TASK");
}
