/*
 * After a reboot, pods start before ours does, and /run is empty. So the node keeps a copy of our
 * files, and the boot plugin: a program that the runtime starts by itself, before any pod. It puts
 * the files back and answers until our pod's plugin does.
 */
#pragma once

#include "core/basics/tree.h"
#include "kubernetes/plugin/injection.h"

/* Below the node's /opt/nri. */
#define BOOT_PLUGIN "plugins/98-cachebudget"
#define BOOT_DIRECTORY "cachebudget"
#define BOOT_FILES BOOT_DIRECTORY "/shared"

/* Paths are the node's. They are stored in this order, so only append. */
union boot_settings {
    struct {
        const char *directory, *nri_socket;
        const char *pod_logs; /* kubelet keeps this directory for as long as our pod exists */
        struct rules rules;
    };
    const char *texts[3 + sizeof(struct rules) / sizeof(char *)];
};

struct boot_source {
    const char *nri;   /* the node's /opt/nri */
    const char *image; /* the root of ours */
    const char *root;  /* for /proc, or NULL */
    union boot_settings settings;
};

/* Or removes it, where it could harm that runtime. Logs why. It waits for the disk. */
void boot_install(const struct boot_source *source, const char *runtime_version);
void boot_remove(const char *nri);

/* The settings point into tree->text. */
int boot_read_settings(struct tree *tree, const char *nri, union boot_settings *settings);

/* Returns a descriptor that tells the boot plugin, while it is open, that it may end. */
int boot_announce_successor(const char *nri_socket);
bool boot_has_successor(const char *nri_socket);
