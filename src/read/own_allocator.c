#include "read/own_allocator.h"

#include "base/each.h"
#include "base/pattern.h"
#include "engine/protocol.h"
#include "symbols/demangle.h"

#include <string.h>

/* An allocator takes at least SMALLEST_ARENA from the kernel. A program that has one may still make a few
 * calls to the C library's, for less than that. */
enum { SMALLEST_ARENA = 64 << 10, SMALLEST_NOTED = 1 << 20 };

/* The runtimes of C, C++ and Rust have no static array as large as this. */
enum { SMALLEST_ARRAY = 8 << 10 };

/* "malloc" or "operator new[](unsigned long)", but not the placement forms. */
#define STANDARD_ALLOCATOR "^(?:[mc]alloc|operator new(?:\\[\\])?(?:\\(unsigned long\\))?)$"

/* "pvPortMalloc" or "Arena::allocate(unsigned long)", but not "std::allocator<int>::allocate". */
#define NAMED_ALLOCATOR "^(?!(?:\\S+ )?(?:std|__gnu_cxx)::)[^(<]*(?i:alloc)"

/* "ucHeap" or "node_pool" */
#define NAMED_ARENA "(?i)heap|arena|pool"

/* "realloc", "g_malloc", "_Znwm" or "mmap64" */
#define MEMORY_SOURCE "alloc|memalign|^_Zn[wa]|^mmap|^sbrk"

/* Rust's default allocator imports all four of "malloc", "calloc", "realloc" and "posix_memalign". */
#define RUST_DEFAULT_IMPORTS "^(?:(?:m|c|re)alloc|posix_memalign)$"
enum { RUST_DEFAULT_IMPORT_COUNT = 4 };

/* Rust's runtime takes fewer bytes than this from malloc, whichever allocator the program has. */
enum { RUST_RUNTIME_BYTES = 1024 };

/* Messages that stripping leaves in a file. */
static const struct {
    const char *text;
    const char *title;
} known_allocators[] = {
    {"runtime: out of memory", "Go's allocator, which --heap does not know"},
    {"<jemalloc>: ", "jemalloc without its symbols"},
    {"mimalloc: ", "mimalloc without its symbols"},
};

void own_allocator_note_rust(Profiler *profiler) {
    profiler_note_gap(profiler,
                      "a Rust program has a global allocator of its own, whose calls cannot be seen where "
                      "the compiler inlines them; use the default allocator, jemalloc or mimalloc");
}

/* How many matching names the object takes from libraries. */
static size_t count_imports(const MemoryUse *use, const char *expression) {
    if (!use->file || object_file_is_static(use->file))
        return 0;
    size_t count = 0;
    for (const char *const *name = object_file_imports(use->file); *name; name++)
        count += pattern_match(pattern_constant(expression), *name);
    return count;
}

/* A library's arrays are left out, since known allocators keep their own books in some. */
static bool has_large_array(const MemoryUse *use, uint64_t bytes) {
    return use->file && !strstr(strrchr(use->path, '/'), ".so") &&
           object_file_section(use->file, ".bss").header.sh_size >= bytes;
}

static bool is_rust(const MemoryUse *use) {
    return use->allocators & DEFINES_RUST_RUNTIME ||
           (use->file && object_file_has_text(use->file, "/rustc/"));
}

/* Link-time optimisation may leave no shims, and then only its memory shows the allocator. */
static bool has_own_rust_allocator(const MemoryUse *use) {
    if (use->allocators & (DEFINES_RUST_DEFAULT | DEFINES_ALLOCATOR))
        return false;
    if (use->allocators & DEFINES_RUST_RUNTIME && use->mapped >= SMALLEST_ARENA &&
        use->asked < SMALLEST_ARENA)
        return true;
    return use->asked < RUST_RUNTIME_BYTES &&
           (use->allocators & DEFINES_RUST_SHIMS || (has_large_array(use, SMALLEST_ARRAY) && is_rust(use))) &&
           count_imports(use, RUST_DEFAULT_IMPORTS) < RUST_DEFAULT_IMPORT_COUNT;
}

/* The name of a symbol of at least `size` bytes that matches, or NULL. */
static char *find_symbol(const GArray *symbols, uint64_t size, const char *expression) {
    FOR_EACH (const ElfSymbol, symbol, symbols) {
        g_autofree char *name = symbol->size >= size ? demangle(symbol->name) : NULL;
        if (name && pattern_match(pattern_constant(expression), name))
            return g_steal_pointer(&name);
    }
    return NULL;
}

/* The name of an inlined function that matches, or NULL. */
static char *find_copy(DebugInfo *debug, const char *expression) {
    for (CodePiece piece = {0}; debug && debug_info_next_piece(debug, &piece);)
        for (const InlinedCall *copy = piece.innermost; copy; copy = copy->outer)
            if (pattern_match(pattern_constant(expression), copy->name))
                return g_strdup(copy->name);
    return NULL;
}

/* A program with a large array and no other source of memory may allocate from the array. This gives the name
 * that says so, or NULL. A malloc or operator new of its own is watched, except where it is inlined; without
 * debug information, the only sign of that is that it was never called. */
static char *find_array_allocator(const MemoryUse *use) {
    if (!has_large_array(use, SMALLEST_ARRAY) || count_imports(use, MEMORY_SOURCE))
        return NULL;
    bool is_static = object_file_is_static(use->file);
    if (is_static && use->asked >= SMALLEST_ARENA)
        return NULL;
    const GArray *functions = object_file_functions(use->file);
    bool is_unused = !is_static && !use->asked;
    char *name =
        find_copy(use->debug, is_unused ? STANDARD_ALLOCATOR "|" NAMED_ALLOCATOR : STANDARD_ALLOCATOR);
    if (!name && is_unused && !object_file_has_lines(use->file))
        name = find_symbol(functions, 0, STANDARD_ALLOCATOR);
    if (!name && is_unused)
        name = find_symbol(functions, 0, "(?!" STANDARD_ALLOCATOR ")" NAMED_ALLOCATOR);
    if (!name && is_unused)
        name = find_symbol(object_file_variables(use->file), SMALLEST_ARRAY, NAMED_ARENA);
    return name;
}

static bool hides_array_allocator(const MemoryUse *use) {
    return !use->asked && has_large_array(use, SMALLEST_ARENA) && !object_file_is_static(use->file) &&
           !count_imports(use, MEMORY_SOURCE) && !object_file_section(use->file, ".symtab").header.sh_size &&
           !object_file_has_lines(use->file);
}

/* A stripped Rust program that replaces malloc exports it, but also calls its allocator by other names. */
static bool shows_only_malloc(const MemoryUse *use) {
    return use->allocators & DEFINES_ALLOCATOR &&
           !(use->allocators & (DEFINES_RUST_RUNTIME | DEFINES_RUST_SHIMS)) && is_rust(use);
}

static void review(Profiler *profiler, const MemoryUse *use) {
    if (has_own_rust_allocator(use)) {
        own_allocator_note_rust(profiler);
        return;
    }
    g_autofree char *sign = find_array_allocator(use);
    if (sign) {
        profiler_note_gap(
            profiler,
            "%s seems to allocate from a static array, through %s, which cannot be seen; have it "
            "call malloc or operator new, and keep its own versions of those from being inlined",
            use->path, sign);
        return;
    }
    if (hides_array_allocator(use))
        profiler_note_gap(
            profiler,
            "%s has no symbols and imports no allocator, so it may allocate from a static array; "
            "build it with symbols",
            use->path);
    if (use->mapped < SMALLEST_ARENA && !shows_only_malloc(use))
        return;
    for (size_t i = 0; use->file && i < G_N_ELEMENTS(known_allocators); i++) {
        if (object_file_has_text(use->file, known_allocators[i].text)) {
            profiler_note_gap(profiler, "%s has %s, so its allocations are not counted", use->path,
                              known_allocators[i].title);
            return;
        }
    }
    if (use->unnamed >= SMALLEST_ARENA && use->asked < SMALLEST_ARENA)
        profiler_note_gap(profiler,
                          "%s has no symbols and maps its memory itself, so it may have an allocator that "
                          "cannot be seen; build it with symbols",
                          use->path);
    else if (use->mapped >= SMALLEST_NOTED)
        profiler_note(profiler, "%s also maps memory itself, which is not counted as allocations", use->path);
}

void own_allocator_review(Profiler *profiler, GHashTable *uses) {
    g_autoptr(GList) paths = g_list_sort(g_hash_table_get_keys(uses), (GCompareFunc)strcmp);
    for (const GList *path = paths; path; path = path->next)
        review(profiler, g_hash_table_lookup(uses, path->data));
}
