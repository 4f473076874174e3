/*
 * How many threads each pool may run. Each domain's CPUs are divided down the cgroup tree as the
 * scheduler would: a cgroup is offered what it would get beside its siblings' demands. Quotas are
 * applied where all CPUs are divided.
 */
#include "core/basics/util.h"
#include "core/load/controller.h"
#include "core/load/fair.h"

/* Beside heavy cgroups every thread waits. Half as many still get over half of what all would. */
#define THREADS_PORTION_MIN 0.5F

/* CPUs that are idle, or in use, for less than this in all show only the scheduler's gaps. */
#define NO_CPU 0.25F

/* Clearly more than one CPU: more than rounding leaves idle, or than one thread can use. */
#define OVER_ONE_CPU 1.25F

/* A pool that gets less than this of its threads' time was offered too much. */
#define SLOWED_SPEED 0.8F

/* The same once it has shrunk to what it got. Lower, since fewer threads get less again. */
#define SLOWED_AGAIN_SPEED 0.5F

/* An offer is used up but for this fraction and these CPUs, which balancing and rounding lose. */
#define USED_UP_FRACTION 0.02F
#define USED_UP_CPUS 0.15F

/* Of the CPUs that two pools have in common, neither is known to get more than the other. */
#define OVERLAP_PORTION 0.5F

/* It stretches the filter's 0.4 s to more than the two seconds that a late counter can take. */
#define LATE_SLOWDOWN 6.0F

/* Beside one for each node: the root's followers, and the threads that do not follow. */
#define EXTRA_CLAIMS 2

struct division {
    struct model *model;
    const struct domain *domain;
    struct claim *claims;
    float foreign_scale;
    float remainder; /* what rounding has left to the next group that wants more */
};

/* The offer to a node, and what bounds it. */
struct offer {
    float cpus, quota;
    enum cachebudget_load_cause cause;
};

/* Sets how each domain lies to `divided`. */
static void measure_overlaps(struct model *model, const struct domain *divided) {
    for (struct domain *domain = &model->all; domain; domain = domain->next) {
        float busy = 0;

        domain->common = 0;
        for (unsigned i = 0; i < MIN(domain->words, divided->words); i++)
            for (uint64_t bits = domain->cpus.words[i] & divided->cpus.words[i]; bits;
                 bits &= bits - 1) {
                unsigned cpu = i * 64 + (unsigned)__builtin_ctzll(bits);
                if (cpu >= model->cpu_count)
                    break;
                domain->common += model->cpus[cpu].is_online;
                busy += model->cpus[cpu].busy;
            }
        if (divided == &model->all) {
            domain->count = domain->common;
            domain->busy = busy;
        }
        domain->portion = domain->common == domain->count ? 1 : busy > 0 ? busy / domain->busy : 0;
    }
}

static bool lies_within(const struct pool *pool) {
    return pool->domain->common == pool->domain->count;
}

static bool covers(const struct pool *pool, const struct division *division) {
    return pool->domain->common == division->domain->count;
}

static float pool_demand(const struct pool *pool, const struct division *division) {
    float common = (float)pool->domain->common, count = (float)pool->domain->count;

    if (lies_within(pool)) {
        float most = pool->domain == division->domain ? (float)pool->ceiling : pool->exact;
        return MAX(pool->usage, MIN(pool->demand, most));
    }
    /* The scheduler moves a wider pool's threads aside where it can. */
    if (covers(pool, division))
        return MAX(0, pool->usage - (count - common));
    return MIN(pool->demand, count) * common / count * OVERLAP_PORTION;
}

static void sum_usage(const struct node *node, float *following, float *foreign) {
    *foreign += node->foreign * node->domain->portion;
    for (const struct pool *pool = node->pools; pool; pool = pool->next)
        *following += pool->usage * pool->domain->portion;
    for (const struct node *child = node->children; child; child = child->next)
        sum_usage(child, following, foreign);
}

/*
 * No counter says who uses which CPU, and under nohz_full none says who uses them now. So the
 * guesses are scaled to what the CPUs show.
 */
static float scale_foreign(const struct model *model, const struct domain *domain) {
    float following = 0, foreign = 0;

    if (domain == &model->all && !model->is_nohz_full)
        return 1;
    sum_usage(&model->root, &following, &foreign);
    return foreign > 0 ? MAX(0, domain->busy - following) / foreign : 0;
}

static float foreign_usage(const struct node *node, const struct division *division) {
    return node->foreign * MIN(1, node->domain->portion * division->foreign_scale);
}

static float gather_demand(struct node *node, const struct division *division) {
    node->own_demand = foreign_usage(node, division);
    /* Such followers rounded their own offer down, and would all go for the rest with us. */
    if (node->follows_apart && node->own_demand > FILTER_IN_USE)
        node->own_demand += 1 - FILTER_IN_USE;
    for (const struct pool *pool = node->pools; pool; pool = pool->next)
        node->own_demand += pool_demand(pool, division);
    node->demand = node->own_demand;
    for (struct node *child = node->children; child; child = child->next)
        node->demand += gather_demand(child, division);
    if (node->quota > 0)
        node->demand = MIN(node->demand, node->quota);
    return node->demand;
}

/*
 * Where the neighbours' weights are hidden, the offer rests on a guess at them. What the
 * scheduler really gave a pool that wanted more corrects it, until CPUs fall idle.
 */
static float correct_guess(struct pool *pool, const struct pool *sum, float used, float offer) {
    float idle = (float)pool->domain->count - pool->domain->busy;
    bool has_adapted = pool->obtained > 0 && sum->offered <= pool->obtained + 1;

    if (idle > OVER_ONE_CPU)
        pool->obtained = 0;
    else if (idle < NO_CPU && sum->usage > OVER_ONE_CPU &&
             sum->usage < sum->offered * (has_adapted ? SLOWED_AGAIN_SPEED : SLOWED_SPEED))
        pool->obtained = used;
    return pool->obtained > 0 ? MIN(offer, MAX(pool->obtained, used + idle)) : offer;
}

/* Adds up the node's pools within the domain. Those that it cuts through count as light usage. */
static struct pool sum_pools(const struct node *node, const struct division *division) {
    struct pool sum = {0};

    for (const struct pool *pool = node->pools; pool; pool = pool->next)
        if (lies_within(pool)) {
            sum.usage += pool->usage;
            sum.demand += pool_demand(pool, division);
            sum.offered += pool->offered;
            sum.light_usage += pool->light_usage;
            sum.best_speed = MAX(sum.best_speed, pool->best_speed);
        } else if (!covers(pool, division)) {
            sum.light_usage += pool_demand(pool, division);
        }
    return sum;
}

static bool set_ceiling(struct pool *pool, float quota) {
    unsigned before = pool->ceiling;

    pool->ceiling = MAX(1, (unsigned)MIN((float)pool->domain->count, quota));
    if (pool->ceiling < before) {
        pool->taken.value -= MIN(pool->taken.value, before - pool->ceiling);
        pool->taken_by_others.value -= MIN(pool->taken_by_others.value, before - pool->ceiling);
    }
    return pool->ceiling != before;
}

/*
 * Under nohz_full, other work shows in the CPUs' idle time up to two seconds before it shows in its
 * cgroup, and is the root's meanwhile. It may be within our quota, so room must last to be
 * believed.
 */
static bool update_taken(struct filter *filter, float taken, const struct model *model) {
    bool may_be_late =
        model->is_nohz_full && model->root.foreign > NO_CPU && taken < (float)filter->value;

    return filter_update(filter, taken, model->seconds / (may_be_late ? LATE_SLOWDOWN : 1));
}

static void set_allowance(struct node *node, struct pool *pool, struct offer offer,
                          struct division *division) {
    const struct pool sum = sum_pools(node, division);
    float foreign = foreign_usage(node, division), used = sum.usage + foreign;

    if (node->max_threads)
        offer.quota = MIN(offer.quota, (float)node->max_threads);
    node->needs_deal |= set_ceiling(pool, offer.quota);
    if (!division->model->root.path && node->parent)
        offer.cpus = correct_guess(pool, &sum, used, offer.cpus);

    /* Where a cgroup runs too many threads all are slowed alike, and usage understates them. */
    bool is_crowded = used > offer.cpus * (1 - USED_UP_FRACTION) - USED_UP_CPUS &&
                      sum.offered + foreign > offer.cpus + FILTER_IN_USE;
    pool->speed = is_crowded && sum.best_speed > 0 ? MIN(1, sum.best_speed) : 1;
    float inside = foreign / pool->speed;
    float exact = offer.cpus - inside - sum.light_usage, ceiling = (float)pool->ceiling;

    bool wants_more = exact > 1 && exact < MIN(ceiling, sum.demand);
    if (wants_more)
        exact += division->remainder;
    pool->exact = MAX(1, MIN(exact, ceiling));
    float taken = ceiling - pool->exact;
    node->needs_deal |= update_taken(&pool->taken, taken, division->model);

    /* Light followers are no other work, and their noise would hide the end of that. */
    float by_others = ceiling - MAX(1, MIN(exact + sum.light_usage, ceiling));
    if (update_taken(&pool->taken_by_others, by_others, division->model)) {
        node->needs_deal = true;
        pool->cause = inside >= by_others - inside ? CACHEBUDGET_LOAD_GROUP : offer.cause;
    }
    if (wants_more)
        division->remainder = (float)filter_target(&pool->taken, taken) - taken;
}

/*
 * Each of a cgroup's own threads weighs as much as a child of the default weight. So together they
 * weigh as many as can run without waiting beside the children.
 */
static float weigh_threads(const struct node *node, float cpus, const struct division *division) {
    bool hides_children = !node->path || node->hides_children;
    float threads = cpus;

    for (const struct node *child = node->children; child; child = child->next) {
        threads -= MIN(child->demand, child->weight / DEFAULT_WEIGHT);
        hides_children |= child->is_followed && !child->counter.is_known;
    }
    /* What looks like its own threads may then be any number of cgroups. */
    if (hides_children && !node->followers)
        return DEFAULT_WEIGHT;
    threads = MAX(threads, MAX(cpus * THREADS_PORTION_MIN, foreign_usage(node, division)));
    return MAX(1, threads) * DEFAULT_WEIGHT;
}

/*
 * Whether the threads in and below it compete as if they were its parent's. Followers that sample
 * for themselves agree only level by level, since none sees into the others' branches.
 */
static bool is_merged(const struct node *node, const struct model *model) {
    return node->is_weightless &&
           !(model->is_local && (node->is_followed || node->follows_apart || node->has_children));
}

/*
 * Where threads compete, each cgroup with followers has one claim, and all other threads share the
 * first, however many cgroups they are in. Returns the end of the claims.
 */
static struct claim *add_claims(struct node *node, float weight, struct claim *end,
                                const struct division *division) {
    if (node->followers)
        *end++ = (struct claim){node->own_demand, weight, .offer = &node->own_offer};
    else
        division->claims->demand += node->own_demand;
    for (struct node *child = node->children; child; child = child->next)
        if (is_merged(child, division->model))
            end = add_claims(child, weight, end, division);
        else if (child->is_followed || child->demand > 0)
            *end++ = (struct claim){child->demand, child->is_weightless ? weight : child->weight,
                                    .offer = &child->offer};
    return end;
}

static void set_offers(struct node *node, float cpus, const struct division *division) {
    struct claim *claims = division->claims;
    float weight = weigh_threads(node, cpus, division), unused;

    *claims = (struct claim){0, weight, .offer = &unused};
    fair_offers(claims, (size_t)(add_claims(node, weight, claims + 1, division) - claims), cpus);
}

static void divide(struct node *node, struct offer offer, struct division *division) {
    bool has_quota = division->domain == &division->model->all && node->quota > 0;
    bool is_bound = has_quota && node->quota < offer.cpus;
    float outer_remainder = division->remainder;
    if (has_quota)
        offer.quota = MIN(offer.quota, node->quota);
    if (is_bound) {
        offer.cpus = node->quota;
        offer.cause = CACHEBUDGET_LOAD_QUOTA;
        division->remainder = 0;
    }

    if (!is_merged(node, division->model))
        set_offers(node, offer.cpus, division);

    offer.cpus = node->own_offer;
    for (struct pool *pool = node->pools; pool; pool = pool->next)
        if (pool->domain == division->domain)
            set_allowance(node, pool, offer, division);
    for (struct node *child = node->children; child; child = child->next) {
        offer.cpus = child->offer;
        if (child->is_followed)
            divide(child, offer, division);
    }
    if (is_bound)
        division->remainder = outer_remainder;
}

int allowances_update(struct model *model) {
    AUTO_FREE struct claim *claims = malloc((model->node_count + EXTRA_CLAIMS) * sizeof *claims);
    if (!claims)
        return -ENOMEM;

    for (const struct domain *domain = &model->all; domain; domain = domain->next) {
        if (!domain->has_pools)
            continue;
        measure_overlaps(model, domain);
        struct division division = {model, domain, claims, scale_foreign(model, domain), 0};
        float cpus = (float)domain->count;
        gather_demand(&model->root, &division);
        divide(&model->root, (struct offer){cpus, cpus, CACHEBUDGET_LOAD_NEIGHBOURS}, &division);
    }
    return 0;
}
