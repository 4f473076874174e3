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

/* `nri` stands for /opt/nri, and `files` is the tree that containers get. Logs why it fails. */
int boot_install(const char *nri, const char *program, const char *files,
                 const union boot_settings *settings);
void boot_remove(const char *nri);

/* The settings point into tree->text. */
int boot_read_settings(struct tree *tree, const char *nri, union boot_settings *settings);

/* Returns a descriptor that tells the boot plugin, while it is open, that it may end. */
int boot_announce_successor(const char *nri_socket);
bool boot_has_successor(const char *nri_socket);
