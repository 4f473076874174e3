/*
 * Splits a cgroup's allowances among its followers, one thread each a round. A follower that wants
 * less than its turn takes no more, but is told what it could have.
 */
#include "core/basics/util.h"
#include "core/load/controller.h"

static bool contains(const struct domain *outer, const struct domain *inner) {
    for (unsigned i = 0; i < inner->words; i++)
        if (inner->cpus.words[i] & ~outer->cpus.words[i])
            return false;
    return true;
}

/* The first pool is the one for all CPUs. */
static void find_wider(struct pool *pools, struct pool *pool) {
    pool->wider = pool == pools ? NULL : pools;
    for (struct pool *other = pools->next; other && pool->wider; other = other->next)
        if (other != pool && contains(other->domain, pool->domain) &&
            contains(pool->wider->domain, other->domain))
            pool->wider = other;
}

static unsigned room(const struct pool *pool) {
    return pool->wider ? MIN(pool->room, room(pool->wider)) : pool->room;
}

static void take_room(struct pool *pool) {
    pool->room -= pool->room > 0;
    if (pool->wider)
        take_room(pool->wider);
}

/* Returns whether anybody's share grew. */
static bool deal_round(struct node *node, unsigned round) {
    bool grew = false;

    /* Everybody who computes runs one thread, room or not. */
    for (struct follower *follower = node->followers; follower; follower = follower->next)
        if (follower->wanted.value >= round && (round == 1 || room(follower->pool))) {
            follower->share.threads = follower->dealt = round;
            take_room(follower->pool);
            grew = true;
        }
    for (struct follower *follower = node->followers; follower; follower = follower->next)
        if (follower->dealt && follower->dealt + room(follower->pool) >= round &&
            follower->share.threads < round) {
            follower->share.threads = round;
            grew = true;
        }
    for (struct pool *pool = node->pools; pool; pool = pool->next)
        if (room(pool) >= round) {
            pool->idle_share = round;
            grew = true;
        }
    return grew;
}

static void explain(struct follower *follower, unsigned computing) {
    const struct pool *tightest = follower->pool;

    for (const struct pool *pool = tightest->wider; pool; pool = pool->wider)
        if (pool_allowance(pool) < pool_allowance(tightest))
            tightest = pool;
    follower->share.allowance = pool_allowance(tightest);
    follower->share.others = computing - (follower->dealt > 0);
    follower->share.cause = tightest->taken.value && tightest->taken_by_others.value
                                ? tightest->cause
                                : CACHEBUDGET_LOAD_NONE;
}

void shares_deal(struct node *node) {
    unsigned computing = 0;

    for (struct pool *pool = node->pools; pool; pool = pool->next) {
        find_wider(node->pools, pool);
        pool->room = pool_allowance(pool);
        pool->idle_share = 1;
    }
    for (struct follower *follower = node->followers; follower; follower = follower->next) {
        follower->dealt = 0;
        follower->wanted.value = MIN(follower->wanted.value, follower->threads);
        computing += follower->wanted.value > 0;
    }
    for (unsigned round = 1; deal_round(node, round); round++)
        continue;
    for (struct follower *follower = node->followers; follower; follower = follower->next) {
        unsigned share = follower->dealt ? follower->share.threads : follower->pool->idle_share;
        follower->share.threads = MIN(share, follower->threads);
        explain(follower, computing);
    }
}
