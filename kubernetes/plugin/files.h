/* Replaces files so that no reader, and no boot after a crash, finds half of one. */
#pragma once

#include <stddef.h>

/* One that another user made could be changed by that user, and is -EEXIST. */
int files_make_own_directory(const char *path);

/* `label` is SELinux's, or NULL to take what the directory gives. */
int files_copy_tree(const char *directory, const char *source, const char *label);

int files_copy_program(const char *path, const char *source);
int files_write(const char *path, const void *bytes, size_t size);

void files_remove_tree(const char *directory);
