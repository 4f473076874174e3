#include "core/budget/job_share.h"

#include "core/basics/number.h"
#include "core/basics/util.h"

struct statement {
    uint32_t count;
    const char *variable;
};

static const char *const CPUS_OF_JOB[] = {
    "SLURM_CPUS_ON_NODE", /* Slurm */
    "PBS_NUM_PPN",        /* Torque */
    "NSLOTS",             /* Grid Engine, over all nodes */
    "LSB_DJOB_NUMPROC",   /* LSF, over all nodes */
};

static const char *const RANKS_ON_NODE[] = {
    "OMPI_COMM_WORLD_LOCAL_SIZE", /* Open MPI */
    "MPI_LOCALNRANKS",            /* MPICH and Intel MPI */
    "MV2_COMM_WORLD_LOCAL_SIZE",  /* MVAPICH */
    "PALS_LOCAL_SIZE",            /* HPE's PALS */
    "PMI_LOCAL_SIZE",             /* Cray's PMI */
    "LOCAL_WORLD_SIZE",           /* torchrun */
};

static const char *value_of(char *const *environment, const char *name) {
    for (; environment && *environment; environment++)
        if (starts_with(*environment, name) && (*environment)[strlen(name)] == '=')
            return *environment + strlen(name) + 1;
    return NULL;
}

/* A count of 0 stands for no statement. */
static struct statement count_in(char *const *environment, const char *name) {
    const char *text = value_of(environment, name);
    uint64_t count;

    if (!text || number_parse(text, &count) < 0 || count > UINT32_MAX)
        count = 0;
    return (struct statement){(uint32_t)count, name};
}

static struct statement lesser(struct statement a, struct statement b) {
    return b.count && b.count < a.count ? b : a;
}

/* srun lists the tasks of each node: `2(x3),1` is two on each of three nodes, then one. */
static struct statement slurm_tasks(char *const *environment) {
    struct statement tasks = {0, "SLURM_STEP_TASKS_PER_NODE"};
    const char *list = value_of(environment, tasks.variable);
    uint64_t node = count_in(environment, "SLURM_NODEID").count, count;

    while (list && number_scan(&list, &count) >= 0 && count <= UINT32_MAX) {
        uint64_t nodes = 1;
        if (starts_with(list, "(x")) {
            list += 2;
            if (number_scan(&list, &nodes) < 0 || *list++ != ')')
                break;
        }
        if (node < nodes) {
            tasks.count = (uint32_t)count;
            break;
        }
        node -= nodes;
        list = *list == ',' ? list + 1 : NULL;
    }
    return tasks;
}

struct job_share job_share(const struct cachebudget *budget, char *const *environment) {
    struct statement job = {UINT32_MAX, NULL}, ranks = {1, NULL};
    struct statement task = count_in(environment, "SLURM_CPUS_PER_TASK");

    for (size_t i = 0; i < COUNT_OF(CPUS_OF_JOB); i++)
        job = lesser(job, count_in(environment, CPUS_OF_JOB[i]));

    /* One launcher may start another, and the inner one has more processes. */
    for (size_t i = 0; i < COUNT_OF(RANKS_ON_NODE); i++) {
        struct statement launched = count_in(environment, RANKS_ON_NODE[i]);
        if (launched.count > ranks.count)
            ranks = launched;
    }
    /* With the CPUs of a task stated, srun has divided them already. */
    struct statement tasks = slurm_tasks(environment);
    if (!task.count && tasks.count > ranks.count)
        ranks = tasks;

    /* Scripts use this name too, so it counts only under PBS. */
    struct statement pbs = {0};
    if (value_of(environment, "PBS_JOBID"))
        pbs = count_in(environment, "NCPUS");
    uint32_t stated = lesser(lesser(job, task), pbs).count;

    /* Each of srun's tasks may be a torchrun, whose workers then divide that task. */
    struct statement workers = count_in(environment, "LOCAL_WORLD_SIZE");
    if (tasks.count && workers.count && value_of(environment, "TORCHELASTIC_RUN_ID")) {
        ranks = workers;
        ranks.count = (uint32_t)MIN(UINT32_MAX, (uint64_t)tasks.count * workers.count);
        task.count = task.count ? MAX(1, task.count / workers.count) : 0;
    }

    struct statement share = lesser(lesser(job, task), pbs);
    uint32_t undivided = MIN(share.count, budget->threads);

    /* Ranks divide what they have in common. A narrower affinity may be a rank's own. */
    if (ranks.count > 1) {
        uint32_t each = MAX(1, MIN(job.count, budget->group_threads) / ranks.count);
        share = lesser(share, (struct statement){each, ranks.variable});
    }
    return (struct job_share){
        .threads = MIN(share.count, budget->threads),
        .limit = share.count,
        .stated = stated,
        .undivided = undivided,
        .ranks = ranks.count,
        .variable = share.count < budget->threads ? share.variable : NULL,
    };
}
