/* A loaded ELF object, read from memory. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct object {
    const char *path, *name; /* the program's path is its argv[0]; the name is the last part */
    bool is_program;
    uintptr_t base;
    const ElfW(Phdr) * segments;
    size_t segment_count;
    const ElfW(Dyn) * dynamic;
    const ElfW(Sym) * symbols;
    const char *strings;
};

/* Where the loader stores a symbol's address: in the GOT, or in a table such as f2py's. */
struct import {
    const char *name;
    void **slot;
    bool may_be_unbound;

    /* For object_next_import(), which starts from a zeroed import. */
    const Elf64_Rela *next, *end;
    unsigned tables_seen;
    uint32_t only_symbol;
};

/* Finds the object that holds an address. */
bool object_at(const void *address, struct object *object);

/* Counts from the program, which is 0, in the order of loading. */
bool object_numbered(size_t number, struct object *object);

/* Fills in only what object_symbol() needs. */
bool object_from_dynamic(uintptr_t base, const ElfW(Dyn) * dynamic, struct object *object);

bool object_holds(const struct object *object, const void *address);

/* Whether it is linked to a library whose name contains `part`. */
bool object_needs(const struct object *object, const char *part);

/* A function or variable that the object itself defines, or NULL. */
void *object_symbol(const struct object *object, const char *name);

/* The same, or else as a library that it is linked to defines it. Only while the loader is locked.
 */
void *object_linked_symbol(const struct object *object, const char *name);

bool object_next_import(const struct object *object, struct import *import);

/* Goes on to the next import of that name. */
bool object_find_import(const struct object *object, const char *name, struct import *import);

bool object_imports(const struct object *object, const char *name);

/* Stores into a slot, also where the loader has made it read-only. */
bool object_write_slot(const struct object *object, void **slot, void *value);

/* Points every import of that name at `target`. Returns whether there was one. */
bool object_redirect(const struct object *object, const char *name, void *target);
