#include "preload/hooks/object.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include "preload/preload.h"

#define HIDDEN_VERSION 0x8000

/* The relocations for a call through the PLT, a call without it, and a pointer in a table. */
#if defined(__x86_64__) && defined(__LP64__)
enum {
    LAZY_SLOT = R_X86_64_JUMP_SLOT,
    SLOT = R_X86_64_GLOB_DAT,
    POINTER = R_X86_64_64
};
#elif defined(__aarch64__)
enum {
    LAZY_SLOT = R_AARCH64_JUMP_SLOT,
    SLOT = R_AARCH64_GLOB_DAT,
    POINTER = R_AARCH64_ABS64
};
#else
#define NO_TRAMPOLINES
#endif

static void *at(const struct object *object, uintptr_t offset) {
    return (void *)(object->base + offset); // NOLINT(performance-no-int-to-ptr)
}

static const ElfW(Phdr) *
    segment_at(const struct object *object, uint32_t type, const void *address) {
    for (size_t i = 0; i < object->segment_count; i++) {
        const ElfW(Phdr) *segment = &object->segments[i];
        if (segment->p_type == type &&
            (!address || (uintptr_t)address - object->base - segment->p_vaddr < segment->p_memsz))
            return segment;
    }
    return NULL;
}

bool object_holds(const struct object *object, const void *address) {
    return address && (uintptr_t)address >= object->base && segment_at(object, PT_LOAD, address);
}

static uintptr_t dynamic_value(const struct object *object, long tag) {
    for (const ElfW(Dyn) *entry = object->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* glibc turns these offsets into addresses, and musl does not. */
static const void *dynamic_table(const struct object *object, long tag) {
    uintptr_t value = dynamic_value(object, tag);
    return !value ? NULL : at(object, value < object->base ? value : value - object->base);
}

bool object_from_dynamic(uintptr_t base, const ElfW(Dyn) * dynamic, struct object *object) {
    object->base = base;
    object->dynamic = dynamic;
    return dynamic && (object->symbols = dynamic_table(object, DT_SYMTAB)) &&
           (object->strings = dynamic_table(object, DT_STRTAB));
}

struct search {
    const void *address; /* or else: */
    size_t skipped;
    struct object found;
};

static int match(struct dl_phdr_info *info, size_t size, void *data) {
    struct search *search = data;

    (void)size;
    search->found.path = info->dlpi_name ? info->dlpi_name : "";
    search->found.base = info->dlpi_addr;
    search->found.segments = info->dlpi_phdr;
    search->found.segment_count = info->dlpi_phnum;
    if (search->address ? object_holds(&search->found, search->address) : !search->skipped--)
        return 1;
    search->found.is_program = false;
    return 0;
}

static bool find(struct search search, struct object *object) {
    static const ElfW(Dyn) no_entries;
    struct object *found = &search.found;
    const ElfW(Phdr) * dynamic;

    found->is_program = true; /* which comes first */
    if (!dl_iterate_phdr(match, &search))
        return false;
    if (found->is_program)
        found->path = program_invocation_name ? program_invocation_name : "";
    const char *slash = strrchr(found->path, '/');
    found->name = slash ? slash + 1 : found->path;
    if (!(dynamic = segment_at(found, PT_DYNAMIC, NULL)) ||
        !object_from_dynamic(found->base, at(found, dynamic->p_vaddr), found))
        found->dynamic = &no_entries;
    *object = *found;
    return true;
}

bool object_at(const void *address, struct object *object) {
    return address && find((struct search){.address = address}, object);
}

bool object_numbered(size_t number, struct object *object) {
    return find((struct search){.skipped = number}, object);
}

bool object_needs(const struct object *object, const char *part) {
    for (const ElfW(Dyn) *entry = object->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && strstr(object->strings + entry->d_un.d_val, part))
            return true;
    return false;
}

static bool is_needed_by(const struct object *library, const struct object *object) {
    uintptr_t soname = dynamic_value(library, DT_SONAME);

    for (const ElfW(Dyn) *entry = object->dynamic; entry->d_tag != DT_NULL; entry++) {
        const char *name = entry->d_tag == DT_NEEDED ? object->strings + entry->d_un.d_val : NULL;
        if (name && (is_same_text(name, library->name) || is_same_text(name, library->path) ||
                     (soname && is_same_text(name, library->strings + soname))))
            return true;
    }
    return false;
}

void *object_linked_symbol(const struct object *object, const char *name) {
    void *symbol = object_symbol(object, name);
    struct object library;

    for (size_t i = 1; !symbol && object_numbered(i, &library); i++)
        symbol = is_needed_by(&library, object) ? object_symbol(&library, name) : NULL;
    return symbol;
}

static bool is_named(const struct object *object, uint32_t index, const char *name) {
    return is_same_text(object->strings + object->symbols[index].st_name, name);
}

/* Such as glibc's first sched_setaffinity(), which takes other arguments. */
static bool is_old_version(const struct object *object, uint32_t index) {
    const ElfW(Versym) *versions = dynamic_table(object, DT_VERSYM);
    return versions && versions[index] & HIDDEN_VERSION;
}

/* The table is a header of four words, a Bloom filter, the buckets, and a hash for each symbol. */
static uint32_t find_by_gnu_hash(const struct object *object, const uint32_t *table,
                                 const char *name) {
    const uint32_t *buckets = table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof *table);
    uint32_t hash = 5381;

    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    for (uint32_t i = table[0] ? buckets[hash % table[0]] : 0; i && i >= table[1]; i++) {
        uint32_t chain = buckets[table[0] + i - table[1]];
        if ((chain | 1) == (hash | 1) && is_named(object, i, name) && !is_old_version(object, i))
            return i;
        if (chain & 1)
            break;
    }
    return 0;
}

/*
 * 0 if there is none. A GNU hash table leaves out the first symbols, which are undefined; the
 * second word of either kind of table counts those that have to be searched in turn.
 */
static uint32_t symbol_index(const struct object *object, const char *name, bool only_defined) {
    const uint32_t *hashes = dynamic_table(object, DT_GNU_HASH);
    const uint32_t *table = hashes ? hashes : dynamic_table(object, DT_HASH);
    uint32_t index = hashes ? find_by_gnu_hash(object, hashes, name) : 0;

    for (uint32_t i = 1; table && !index && !(hashes && only_defined) && i < table[1]; i++)
        index = is_named(object, i, name) ? i : 0;
    return index;
}

void *object_symbol(const struct object *object, const char *name) {
    uint32_t index = symbol_index(object, name, true);
    const ElfW(Sym) *symbol = index ? &object->symbols[index] : NULL;

    if (!symbol || symbol->st_shndx == SHN_UNDEF)
        return NULL;
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    return type == STT_FUNC || type == STT_OBJECT ? at(object, symbol->st_value) : NULL;
}

#ifdef NO_TRAMPOLINES
bool object_next_import(const struct object *object, struct import *import) {
    (void)object;
    (void)import;
    return false;
}
#else
/* Moves on to the next table of relocations. Those with no symbol come first, and are skipped. */
static bool next_table(const struct object *object, struct import *import) {
    bool is_calls = import->tables_seen == 0;

    if (import->tables_seen == 2)
        return false;
    import->tables_seen++;
    const Elf64_Rela *table = dynamic_table(object, is_calls ? DT_JMPREL : DT_RELA);
    if (table) {
        import->end =
            table + dynamic_value(object, is_calls ? DT_PLTRELSZ : DT_RELASZ) / sizeof *table;
        import->next = table + (is_calls ? 0 : dynamic_value(object, DT_RELACOUNT));
    }
    return true;
}

bool object_next_import(const struct object *object, struct import *import) {
    do {
        while (import->next < import->end) {
            const Elf64_Rela *entry = import->next++;
            if (import->only_symbol && ELF64_R_SYM(entry->r_info) != import->only_symbol)
                continue;
            uint64_t type = ELF64_R_TYPE(entry->r_info);
            if ((type == LAZY_SLOT || type == SLOT || type == POINTER) && !entry->r_addend &&
                entry->r_offset % sizeof(void *) == 0) {
                import->may_be_unbound = type == LAZY_SLOT;
                import->name =
                    object->strings + object->symbols[ELF64_R_SYM(entry->r_info)].st_name;
                import->slot = at(object, entry->r_offset);
                return true;
            }
        }
    } while (next_table(object, import));
    return false;
}
#endif

/* In a file that defines nothing, GNU ld's hash table does not say how many symbols there are. */
static bool has_empty_hash(const struct object *object) {
    const uint32_t *hashes = dynamic_table(object, DT_GNU_HASH);
    return hashes && hashes[1] <= 1;
}

bool object_find_import(const struct object *object, const char *name, struct import *import) {
    if (has_empty_hash(object)) {
        while (object_next_import(object, import))
            if (is_same_text(import->name, name))
                return true;
        return false;
    }
    if (!import->only_symbol)
        import->only_symbol = symbol_index(object, name, false);
    return import->only_symbol && object_next_import(object, import);
}

bool object_imports(const struct object *object, const char *name) {
    return object_find_import(object, name, &(struct import){0});
}

bool object_write_slot(const struct object *object, void **slot, void *value) {
    const ElfW(Phdr) *segment = segment_at(object, PT_LOAD, slot);
    const ElfW(Phdr) *relro = segment_at(object, PT_GNU_RELRO, slot);
    size_t page_size = getauxval(AT_PAGESZ);
    char *page = (char *)slot - (uintptr_t)slot % page_size;

    /* The loader protects whole pages only, so the range's last page may still hold variables. */
    bool is_protected =
        relro && page + page_size <= (char *)at(object, relro->p_vaddr + relro->p_memsz);

    if (!segment || (segment->p_flags & (PF_W | PF_X)) != PF_W ||
        (is_protected && mprotect(page, page_size, PROT_READ | PROT_WRITE) < 0))
        return false;
    __atomic_store_n(slot, value, __ATOMIC_RELEASE); /* after the hook that it leads to */
    if (is_protected)
        mprotect(page, page_size, PROT_READ);
    return true;
}

bool object_redirect(const struct object *object, const char *name, void *target) {
    bool found = false;

    for (struct import import = {0}; object_find_import(object, name, &import);)
        found |= object_write_slot(object, import.slot, target);
    return found;
}
