/* Each scenario draws a machine and a load, changes the load a few times, and judges the shares. */
#pragma once

#include "tests/load/world.h"

#define PHASES_MAX 4

struct trial {
    struct world world;
    struct outcome outcomes[PHASES_MAX];
    unsigned phases;
    unsigned wrong_shares;
    char complaint[128]; /* about the first of them */
};

struct scenario {
    const char *name;
    void (*run)(struct trial *trial);
    enum visibility visibility;
    unsigned late_changes; /* allowed after settling: 1 by the contract, 0 where we can */
    unsigned settling_ms;  /* if not the usual second */
    bool is_nohz_full;
};

/* Ends with one that has no name. */
extern const struct scenario SCENARIOS[];
