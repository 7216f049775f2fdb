#include "engine/translate/functions.h"

#include "engine/control/google_benchmark.h"
#include "engine/heap/allocators.h"
#include "engine/options.h"
#include "engine/system/core.h"
#include "engine/system/text.h"
#include "engine/translate/scopes.h"

#include <pub_tool_basics.h>

#include <pub_tool_aspacemgr.h>
#include <pub_tool_debuginfo.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_tooliface.h>

/* In bytes. Most runs of a longer one would leave most of its slots empty. */
enum { LONGEST_SHORT_FUNCTION = 4096 };

typedef enum { UNNAMED_TEXT, UNNAMED_STUBS, UNNAMED_OTHER, UNNAMED_KINDS } Unnamed;

typedef struct {
    Entry entry;
    Object object;
    Function unnamed[UNNAMED_KINDS];
} ObjectEntry;

/* A stretch of a file that is mapped now. */
typedef struct Mapping {
    struct Mapping *next;
    Addr start, end;
    const DebugInfo *symbols;
    ObjectEntry *object;
} Mapping;

typedef struct {
    Entry entry;
    Function function;
} FunctionEntry;

typedef struct {
    Entry entry;
    Function *function;
    bool is_cold;
} SymbolEntry;

static Table objects = {.arena = &code_arena, .entry_size = sizeof(ObjectEntry)};
static Table functions = {.arena = &code_arena, .entry_size = sizeof(FunctionEntry)};
static Table symbols = {.arena = &code_arena, .entry_size = sizeof(SymbolEntry)};
static Mapping *mappings;
static Function generated = {.family = 1};
static Span recent;
static bool has_allocator;

static void forget_mappings(Addr start, SizeT size) {
    recent = (Span){0};
    for (Mapping **link = &mappings; *link;) {
        Mapping *mapping = *link;
        if (mapping->start < start + size && start < mapping->end) {
            *link = mapping->next;
            VG_(free)(mapping);
        } else {
            link = &mapping->next;
        }
    }
}

static void note_mapping(Addr start, SizeT size, Bool readable, Bool writable, Bool executable,
                         ULong handle) {
    (void)readable, (void)writable, (void)executable, (void)handle;
    forget_mappings(start, size);
}

void functions_init(void) {
    VG_(track_die_mem_munmap)(forget_mappings);
    VG_(track_new_mem_mmap)(note_mapping);
}

/* A library can be loaded twice, so the copy whose text lies in the mapping is preferred. */
static const DebugInfo *symbols_of(const NSegment *memory, const char *path) {
    const DebugInfo *found = NULL;
    for (const DebugInfo *candidate = NULL; (candidate = VG_(next_DebugInfo)(candidate));) {
        Addr text = VG_(DebugInfo_get_text_avma)(candidate);
        if (text && VG_(strcmp)(VG_(DebugInfo_get_filename)(candidate), path) == 0 &&
            (!found || (memory->start <= text && text <= memory->end)))
            found = candidate;
    }
    if (found && VG_(di_load_di))
        VG_(di_load_di)(found);
    return found;
}

static void survey_symbols(Object *object, const DebugInfo *table) {
    for (Int i = 0; i < VG_(DebugInfo_syms_howmany)(table); i++) {
        const HChar *symbol;
        const HChar **aliases;
        Bool is_code;
        VG_(DebugInfo_syms_getidx)(table, i, NULL, NULL, &symbol, &aliases, &is_code, NULL, NULL);
        for (; is_code && symbol; symbol = aliases ? *aliases++ : NULL)
            allocators_survey(object, symbol);
    }
    has_allocator |= (object->allocators & (DEFINES_ALLOCATOR | DEFINES_RUST_SHIMS)) != 0;
}

bool functions_have_allocator(void) {
    return has_allocator;
}

/* 0 if the path has another file by now. */
static uint64_t read_version(const char *path, uint64_t inode) {
    Int fd = VG_(fd_open)(path, VKI_O_RDONLY | VKI_O_NONBLOCK, 0);
    if (fd < 0)
        return 0;
    struct vg_stat status;
    FirstPage page = {0};
    bool is_read =
        VG_(fstat)(fd, &status) == 0 && status.ino == inode && VG_(read)(fd, page, sizeof page) > 0;
    VG_(close)(fd);
    return is_read ? file_version(status.mtime, status.mtime_nsec, page) : 0;
}

static ObjectEntry *find_object(const NSegment *memory, const char *path, const DebugInfo *table) {
    uint64_t bias = (uint64_t)VG_(DebugInfo_get_text_bias)(table);
    FileIdentity file = {memory->dev, memory->ino, read_version(path, memory->ino)};
    ObjectEntry *known = table_add(&objects, file.inode ^ file.device << 32, file.version, bias);
    if (known->object.path)
        return known;
    known->object = (Object){.file = file, .bias = bias, .path = arena_copy_text(&code_arena, path)};
    for (Unnamed kind = 0; kind < UNNAMED_KINDS; kind++)
        known->unnamed[kind] = (Function){.family = (uintptr_t)&known->unnamed[kind],
                                          .object = &known->object,
                                          .in_text = kind == UNNAMED_TEXT};
    known->unnamed[UNNAMED_STUBS].traits = FUNCTION_FORWARDS | (options.stubs_apart ? 0U : FUNCTION_IS_STUB);
    /* Newer Valgrinds read a separate debug file's symbols only once they are asked for a name. */
    VG_(get_fnname)(VG_(current_DiEpoch)(), VG_(DebugInfo_get_text_avma)(table), &(const HChar *){NULL});
    if (options.heap)
        survey_symbols(&known->object, table);
    scopes_announce(&known->object);
    return known;
}

/* NULL for memory that is no part of an object. */
static const Mapping *find_mapping(Addr address, const NSegment *memory) {
    for (const Mapping *mapping = mappings; mapping; mapping = mapping->next)
        if (mapping->start <= address && address < mapping->end)
            return mapping;
    const char *path = memory && memory->kind == SkFileC ? VG_(am_get_filename)(memory) : NULL;
    const DebugInfo *found = path ? symbols_of(memory, path) : NULL;
    if (!found)
        return NULL;
    /* Allocating can move Valgrind's description of the memory. */
    NSegment described = *memory;
    ObjectEntry *object = find_object(&described, path, found);
    Mapping *mapping = VG_(malloc)("cprof.mapping", sizeof *mapping);
    *mapping = (Mapping){mappings, described.start, described.end + 1, found, object};
    return mappings = mapping;
}

/* Whether the address lies in the stretch. Either way the span shrinks to the address's side of its ends. */
static bool narrow(Span *span, Addr address, Addr start, SizeT size) {
    const Addr bounds[] = {start, start + size};
    for (size_t i = 0; i < 2; i++) {
        if (bounds[i] <= address && bounds[i] > span->start)
            span->start = bounds[i];
        if (bounds[i] > address && bounds[i] < span->end)
            span->end = bounds[i];
    }
    return address - start < size;
}

/* Variants of a constructor or destructor, and instances of a Rust generic, have one name and so one row in
 * the report. They must then count as one in recursion too. Static namesakes have rows of their own. */
static bool shares_its_name(const char *symbol, const char *name) {
    bool is_mangled = text_after(symbol, "_Z") || text_after(symbol, "_R");
    bool is_static = text_after(symbol, "_ZL") || VG_(strstr)(symbol, "_GLOBAL__N_");
    return is_mangled && (!is_static || VG_(strchr)(name, '~'));
}

static uint32_t traits_of(const char *symbol) {
    /* Go's runtime.gogo ends in a function of its own, whose bare name any program could have. */
    static bool is_go;
    is_go |= text_after(symbol, "runtime.gogo") != NULL;
    return (text_after(symbol, "_dl_runtime_resolve") ? FUNCTION_FORWARDS : 0U) |
           (is_go && VG_(strcmp)(symbol, "gogo") == 0 ? FUNCTION_RUNS_GOROUTINE : 0U) |
           google_benchmark_traits(symbol);
}

/* The length of a name without ".cold" or " [clone .cold]". */
static size_t stem_length(const char *name) {
    static const char clone[] = " [clone ";
    const char *cold = VG_(strstr)(name, ".cold");
    size_t length = cold ? (size_t)(cold - name) : VG_(strlen)(name);
    size_t lead = sizeof clone - 1;
    return cold && length > lead && VG_(strncmp)(cold - lead, clone, lead) == 0 ? length - lead : length;
}

static void describe_symbol(SymbolEntry *entry, Object *object, Addr start, const char *symbol,
                            const char **aliases, bool in_text) {
    /* This comes first, as asking for a name may make Valgrind read more symbols and free the aliases. */
    HeapOperation allocator = options.heap ? allocators_find(object, symbol) : (HeapOperation){0};
    for (; options.heap && !allocator.kind && aliases && *aliases; aliases++)
        allocator = allocators_find(object, *aliases);
    const char *name = symbol;
    if (!VG_(get_fnname)(VG_(current_DiEpoch)(), start, &name))
        name = symbol;
    const char *cold = VG_(strstr)(symbol, ".cold");
    entry->is_cold = cold && (cold[5] == '\0' || cold[5] == '.');
    uint64_t own = shares_its_name(symbol, name) ? 0 : start;
    FunctionEntry *known = table_add(&functions, (uintptr_t)object, hash_text(name, VG_(strlen)(name)), own);
    entry->function = &known->function;
    if (!known->function.name)
        known->function = (Function){
            .traits = traits_of(symbol),
            .family =
                hash_text(name, entry->is_cold ? stem_length(name) : VG_(strlen)(name)) ^ (uintptr_t)object,
            .object = object,
            .name = arena_copy_text(&code_arena, name),
            .address = start,
            .in_text = in_text,
        };
    entry->function->allocator = allocator;
    if (options.heap && (allocator.kind || allocators_is_shim(name)))
        entry->function->traits |= FUNCTION_ALLOCATES;
}

static Span find_in_object(const Mapping *mapping, Addr address) {
    const DebugInfo *table = mapping->symbols;
    Span span = {.start = mapping->start, .end = mapping->end};
    bool in_text =
        narrow(&span, address, VG_(DebugInfo_get_text_avma)(table), VG_(DebugInfo_get_text_size)(table));
    bool in_stubs =
        narrow(&span, address, VG_(DebugInfo_get_plt_avma)(table), VG_(DebugInfo_get_plt_size)(table));
    span.function = &mapping->object->unnamed[in_stubs  ? UNNAMED_STUBS
                                              : in_text ? UNNAMED_TEXT
                                                        : UNNAMED_OTHER];
    for (Int low = 0, high = VG_(DebugInfo_syms_howmany)(table); low < high && !in_stubs;) {
        Int middle = low + (high - low) / 2;
        Addr start;
        UInt size;
        const HChar *symbol;
        const HChar **aliases;
        Bool is_code;
        VG_(DebugInfo_syms_getidx)(table, middle, &start, &size, &symbol, &aliases, &is_code, NULL, NULL);
        if (!narrow(&span, address, start, size)) {
            *(start < address ? &low : &high) = middle + (start < address);
            continue;
        }
        if (!is_code)
            break;
        SymbolEntry *entry = table_add(&symbols, (uintptr_t)mapping->object, start, 0);
        if (!entry->function)
            describe_symbol(entry, &mapping->object->object, start, symbol, aliases, in_text);
        entry->function->is_short = size <= LONGEST_SHORT_FUNCTION;
        return (Span){start, start + size, entry->function, !entry->is_cold};
    }
    return span;
}

Span functions_find(uint64_t address) {
    if (span_holds(&recent, address))
        return recent;
    const NSegment *memory = VG_(am_find_nsegment)(address);
    Span generated_span = {memory ? memory->start : address, memory ? memory->end + 1 : address + 1,
                           &generated, false};
    const Mapping *mapping = find_mapping(address, memory);
    return recent = mapping ? find_in_object(mapping, address) : generated_span;
}
