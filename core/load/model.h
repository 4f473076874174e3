/*
 * What is known of the load: the followers, the cgroups around them and the CPU sets that they run
 * on. The sampler fills in the fields marked as sampled, and the controller turns those into
 * shares. Usage is in CPUs, over the last interval.
 */
#pragma once

#include <sys/types.h>

#include "cachebudget-load.h"
#include "core/cgroups/cgroup.h"
#include "core/load/filter.h"
#include "core/machine/machine.h"

/* Of a cgroup in v2's units, and of a thread at nice 0. */
#define DEFAULT_WEIGHT 100.0F

/* The last reading of a total of CPU time. */
struct counter {
    uint64_t ns;
    uint32_t read_ms;
    bool is_known;
};

/* Enough readings to reach back over LATE_WINDOW_MS, at the shortest interval. */
#define HISTORY_LENGTH 11

/* A set of CPUs that some follower or cgroup is confined to. Equal sets are one domain. */
struct domain {
    struct domain *next;
    bool is_used, has_pools;
    unsigned words; /* of `cpus`, up to the last that is not 0 */

    /* The controller's. */
    unsigned count, common; /* its CPUs, and those within the domain being divided */
    float busy, portion;    /* its usage, and the fraction of that within the same */

    struct cpuset cpus;
};

/* A cgroup's followers on one domain. Its allowance also covers those on narrower domains. */
struct pool {
    struct pool *next;
    struct domain *domain;
    bool is_used;

    /* The controller's: sums over its own followers, */
    float usage, demand, offered, light_usage, best_speed;
    /* the allowance, which is `ceiling` less `taken`, */
    unsigned ceiling;
    struct filter taken;
    float exact, speed, obtained;
    /* how much of that others than its light followers take, and who they are, */
    struct filter taken_by_others;
    enum cachebudget_load_cause cause;
    /* and how it is split. */
    struct pool *wider;
    unsigned room, idle_share;
};

/* A process, however many handles it has. */
struct follower {
    struct follower *next;
    struct node *node;
    struct pool *pool;
    pid_t pid;
    unsigned threads;
    unsigned users; /* at 0, the next model_prune() frees it */

    struct counter counter;
    float usage;     /* sampled */
    float uncounted; /* sampled: how much of that its cgroups' usage lacks, under nohz_full */
    bool has_exited;

    bool wants_more; /* than its share */
    struct filter wanted;
    unsigned dealt;
    struct cachebudget_share share;

    struct counter late_counter, history[HISTORY_LENGTH]; /* under nohz_full */
};

/* A cgroup that has followers in or below it, or a sibling of one. The root is the host. */
struct node {
    struct node *parent, *children, *next;
    struct follower *followers; /* by falling pid, so that all who sample agree on the order */
    struct pool *pools;         /* with followers, one of them is for all CPUs */
    char *path;                 /* NULL for a root that is hidden */
    bool is_followed;           /* there are followers in or below it */
    unsigned max_threads;       /* of its followers together, or 0 */
    bool is_listed;             /* it stays without them */

    struct counter counter;
    unsigned settings_in, listing_in; /* samples until each is read again */
    float usage, weight, quota;       /* sampled; the quota is 0 if there is none */
    struct domain *domain;            /* sampled */
    float own_following, following; /* sampled: the usage of its followers, and with those below */
    bool follows_apart;             /* sampled: it has followers that sample for themselves */
    bool is_weightless;  /* sampled: it has no cpu controller, so its threads compete singly */
    bool has_children;   /* sampled: there are cgroups below it, listed or not */
    bool hides_children; /* sampled: it has more than could be listed */

    /* The controller's. Foreign usage is that of its own tasks that do not follow. */
    float foreign, own_demand, demand, own_offer, offer;
    bool needs_deal;

    struct counter history[HISTORY_LENGTH]; /* under nohz_full */
};

struct cpu_sample {
    uint64_t free_ticks;
    float busy; /* sampled */
    bool is_online;
};

struct model {
    struct node root;
    unsigned node_count;
    bool unified;
    bool is_nohz_full; /* sampled: some CPUs run without a timer tick */
    bool is_local;     /* it is one follower's own, and has only the followers of that cgroup */
    struct domain all; /* heads the list of domains */
    unsigned domain_count, domain_cpus;

    struct cpu_sample *cpus;
    unsigned cpu_count;
    uint64_t sampled_ns, total_ticks;
    float seconds; /* sampled: the interval's length, or 0 if the counters are of no use */
};

/* Where a process runs, as its budget has it. */
struct membership {
    const struct cgroup_directory *directory; /* of the cpu controller */
    bool sees_root;                           /* the mount point is the host's root cgroup */
    const struct cpuset *group_cpus, *cpus;   /* either is NULL for all that are online */
    unsigned threads;
    unsigned max_threads; /* a limit of the group's that no file shows, or 0 */
};

/* Narrows `cpus` to those that threads are spread over. Returns them, or NULL if that is all. */
const struct cpuset *membership_cpus(const struct machine *machine, struct cpuset *cpus);

/* *model must not move afterwards. */
void model_init(struct model *model);
void model_release(struct model *model);

/* Finds or adds the process, and counts a user. A new one needs model_place(). NULL on ENOMEM. */
struct follower *model_join(struct model *model, const struct membership *membership, pid_t pid);

/* Gives the follower its CPUs and threads. May fail with -ENOMEM, for a new follower fatally. */
int model_place(struct model *model, struct follower *follower,
                const struct membership *membership);

/* Finds or adds the child whose path is path[0..length). NULL past the limit, or on ENOMEM. */
struct node *model_child(struct model *model, struct node *parent, const char *path, size_t length);

/* Finds or adds the domain. Gives the one of all CPUs for NULL, past the limit, or on ENOMEM. */
struct domain *model_domain(struct model *model, const struct cpuset *cpus);

/* Frees what is no longer needed. Returns whether any follower is left. */
bool model_prune(struct model *model);
