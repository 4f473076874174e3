#include "core/load/controller.h"

#include "core/basics/util.h"

/* Below this a process is asleep, but for timers and the like. */
#define ACTIVE_USAGE 0.01F

/* With this much of its threads busy a follower wants more: parallel work has serial parts too. */
#define WANTS_MORE_BUSY 0.65F

/* It goes on wanting more down to this, so that a rise in its share does not end the wish. */
#define STILL_WANTS_MORE_BUSY 0.5F

/* CPUs on top of either, so that one busy thread of two is serial work, noise or not. */
#define WANTS_MORE_MARGIN 0.1F

/* Only real use supports a claim against other groups. docs/guarantees.md promises this much. */
#define CLAIM_BUSY 0.5F

static void add_to_pool(const struct follower *follower) {
    struct pool *pool = follower->pool;
    float share = (float)follower->share.threads, usage = follower->usage;

    pool->usage += usage;
    pool->demand += follower->wants_more && usage >= share * CLAIM_BUSY
                        ? MAX(usage, (float)follower->threads)
                        : usage;
    if (usage >= ACTIVE_USAGE) {
        pool->offered += share;
        pool->best_speed = MAX(pool->best_speed, usage / share);
    }
}

/*
 * Returns the node's usage, which is at least that of its parts: it may have no counter. Adds to
 * *uncounted_above what the counters lack of the followers' usage.
 */
static float add_up(struct node *node, float *uncounted_above) {
    const struct follower *heaviest = NULL;
    float parts = 0, uncounted = 0;

    for (struct pool *pool = node->pools; pool; pool = pool->next)
        pool->usage = pool->demand = pool->offered = pool->light_usage = pool->best_speed = 0;
    for (const struct follower *follower = node->followers; follower; follower = follower->next) {
        add_to_pool(follower);
        parts += follower->usage;
        uncounted += follower->uncounted;
        /* These take no share, but many add up. One is left out, so none counts against itself. */
        if (!follower->wanted.value && !follower->wants_more && follower->usage < FILTER_IN_USE) {
            follower->pool->light_usage += follower->usage;
            if (!heaviest || follower->usage > heaviest->usage)
                heaviest = follower;
        }
    }
    if (heaviest)
        heaviest->pool->light_usage -= heaviest->usage;

    for (struct node *child = node->children; child; child = child->next)
        parts += add_up(child, &uncounted);
    /* The root's usage is from the CPUs' idle time, which is never late. */
    node->foreign = MAX(0, node->usage + (node->parent ? uncounted : 0) - parts);
    *uncounted_above += uncounted;
    return parts + node->foreign;
}

/* Returns whether it now wants another number of threads. */
static bool update_wanted(struct follower *follower, float seconds) {
    float share = (float)follower->share.threads, threads = (float)follower->threads;
    float speed = MIN(follower->pool->speed, follower->node->pools->speed);
    float running = follower->usage < ACTIVE_USAGE ? 0 : follower->usage / speed;
    float busy = follower->wants_more ? STILL_WANTS_MORE_BUSY : WANTS_MORE_BUSY;

    /* With one thread on offer, a process that was seen to be serial cannot show otherwise. */
    if (follower->wants_more || share > 1 || !follower->wanted.value)
        follower->wants_more = running >= share * busy + WANTS_MORE_MARGIN;
    return filter_update(&follower->wanted, follower->wants_more ? threads : MIN(running, threads),
                         seconds);
}

static void update_shares(struct node *node, float seconds) {
    for (struct follower *follower = node->followers; follower; follower = follower->next)
        node->needs_deal |= update_wanted(follower, seconds);
    if (node->needs_deal && node->followers)
        shares_deal(node);
    node->needs_deal = false;
    for (struct node *child = node->children; child; child = child->next)
        update_shares(child, seconds);
}

static void forget_load(struct node *node) {
    for (struct pool *pool = node->pools; pool; pool = pool->next)
        *pool = (struct pool){.next = pool->next, .domain = pool->domain};
    for (struct follower *follower = node->followers; follower; follower = follower->next)
        follower->share = (struct cachebudget_share){.threads = follower->threads};
    for (struct node *child = node->children; child; child = child->next)
        forget_load(child);
}

void controller_update(struct model *model) {
    if (model->seconds == 0) {
        forget_load(&model->root);
        return;
    }
    add_up(&model->root, &(float){0});
    if (allowances_update(model) == 0)
        update_shares(&model->root, model->seconds);
}
