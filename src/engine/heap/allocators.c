#include "engine/heap/allocators.h"

#include <pub_tool_basics.h>
#include <pub_tool_libcbase.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* A final * in the name stands for any ending. */
typedef struct {
    const char *name;
    HeapOperation allocator;
} Signature;

/* The C library's and jemalloc's. A library that replaces them has the same names, at least as aliases. */
static const Signature c_functions[] = {
    {"malloc", {ALLOCATOR_NEW, .size = 1}},
    {"calloc", {ALLOCATOR_NEW, .count = 1, .size = 2}},
    {"valloc", {ALLOCATOR_NEW, .size = 1}},
    {"pvalloc", {ALLOCATOR_NEW, .size = 1}},
    {"memalign", {ALLOCATOR_NEW, .size = 2}},
    {"aligned_alloc", {ALLOCATOR_NEW, .size = 2}},
    {"posix_memalign", {ALLOCATOR_STORE, .pointer = 1, .size = 3}},
    {"realloc", {ALLOCATOR_RESIZE, .pointer = 1, .size = 2}},
    {"reallocarray", {ALLOCATOR_RESIZE, .pointer = 1, .count = 2, .size = 3}},
    {"free", {ALLOCATOR_FREE, .pointer = 1}},
    {"cfree", {ALLOCATOR_FREE, .pointer = 1}},
    {"free_sized", {ALLOCATOR_FREE, .pointer = 1}},
    {"free_aligned_sized", {ALLOCATOR_FREE, .pointer = 1}},
    {"mallocx", {ALLOCATOR_NEW, .size = 1}},
    {"rallocx", {ALLOCATOR_RESIZE, .pointer = 1, .size = 2}},
    {"xallocx", {ALLOCATOR_EXTEND, .pointer = 1, .size = 2}},
    {"dallocx", {ALLOCATOR_FREE, .pointer = 1}},
    {"sdallocx", {ALLOCATOR_FREE, .pointer = 1}},
};

/* The prefixes with which jemalloc is built to live beside the C library's allocator. */
static const char *const c_prefixes[] = {"", "je_", "_rjem_"};

/* After "_Znw" or "_Zna": the parameters of the standard forms of operator new. Others are placement forms,
 * which may allocate nothing. */
static const char *const new_parameters[] = {"m", "mRKSt9nothrow_t", "mSt11align_val_t",
                                             "mSt11align_val_tRKSt9nothrow_t"};

/* After "_Zdl" or "_Zda": the same for operator delete. */
static const char *const delete_parameters[] = {"Pv",
                                                "Pvm",
                                                "PvRKSt9nothrow_t",
                                                "PvSt11align_val_t",
                                                "PvmSt11align_val_t",
                                                "PvSt11align_val_tRKSt9nothrow_t"};

/* After one of `rust_prefixes`. */
static const Signature rust_functions[] = {
    {"alloc", {ALLOCATOR_NEW, .size = 1}},
    {"alloc_zeroed", {ALLOCATOR_NEW, .size = 1}},
    {"realloc", {ALLOCATOR_RESIZE, .pointer = 1, .size = 4}},
    {"dealloc", {ALLOCATOR_FREE, .pointer = 1}},
};

/* The shims, and what they forward to where they are inlined: the default allocator, or the program's. */
static const char *const rust_prefixes[] = {"__rust_", "__rdl_", "__rg_"};

/* After "mi_", or after "mi_heap_", which takes a heap before the other arguments. */
static const Signature mimalloc_functions[] = {
    {"malloc", {ALLOCATOR_NEW, .size = 1}},
    {"malloc_small", {ALLOCATOR_NEW, .size = 1}},
    {"malloc_aligned*", {ALLOCATOR_NEW, .size = 1}},
    {"zalloc*", {ALLOCATOR_NEW, .size = 1}},
    {"calloc*", {ALLOCATOR_NEW, .count = 1, .size = 2}},
    {"mallocn", {ALLOCATOR_NEW, .count = 1, .size = 2}},
    {"alloc_new", {ALLOCATOR_NEW, .size = 1}},
    {"alloc_new_n", {ALLOCATOR_NEW, .count = 1, .size = 2}},
    {"strdup", {.kind = ALLOCATOR_COPY}},
    {"strndup", {.kind = ALLOCATOR_COPY}},
    {"realloc", {ALLOCATOR_RESIZE, .pointer = 1, .size = 2}},
    {"reallocf", {ALLOCATOR_RESIZE, .pointer = 1, .size = 2}},
    {"realloc_aligned*", {ALLOCATOR_RESIZE, .pointer = 1, .size = 2}},
    {"rezalloc*", {ALLOCATOR_RESIZE, .pointer = 1, .size = 2}},
    {"reallocn", {ALLOCATOR_RESIZE, .pointer = 1, .count = 2, .size = 3}},
    {"recalloc*", {ALLOCATOR_RESIZE, .pointer = 1, .count = 2, .size = 3}},
};

/* After "mi_" alone. Those of `c_functions` are there too. */
static const Signature mimalloc_own_functions[] = {
    {"new", {ALLOCATOR_NEW, .size = 1}},
    {"new_nothrow", {ALLOCATOR_NEW, .size = 1}},
    {"new_aligned*", {ALLOCATOR_NEW, .size = 1}},
    {"new_n", {ALLOCATOR_NEW, .count = 1, .size = 2}},
    {"expand", {ALLOCATOR_RESIZE, .pointer = 1, .size = 2}},
    {"new_realloc", {ALLOCATOR_RESIZE, .pointer = 1, .size = 2}},
    {"new_reallocn", {ALLOCATOR_RESIZE, .pointer = 1, .count = 2, .size = 3}},
    {"free_size*", {ALLOCATOR_FREE, .pointer = 1}},
    {"free_aligned", {ALLOCATOR_FREE, .pointer = 1}},
    {"heap_destroy", {.kind = ALLOCATOR_FREE_ALL}},
};

/* How the demangled names start of the layers that every allocation of a language passes through. */
static const char *const shim_names[] = {
    "alloc::alloc::",         "<alloc::alloc::Global",        "alloc::raw_vec::",
    "<alloc::raw_vec::",      "<std::alloc::System",          "std::sys::alloc::",
    "std::__new_allocator<",  "__gnu_cxx::new_allocator<",    "std::allocator<",
    "std::allocator_traits<", "alloc::boxed::box_new_uninit",
};

/* What follows the prefix, or NULL. */
static const char *after(const char *text, const char *prefix) {
    for (; *prefix; text++, prefix++)
        if (*text != *prefix)
            return NULL;
    return text;
}

/* A version ("malloc@@GLIBC_2.2.5") and LLVM's suffix ("__rdl_alloc.llvm.42") are no part of a name. */
static bool is_named(const char *symbol, const char *name) {
    for (; *name && *name == *symbol; name++)
        symbol++;
    if (*name == '*')
        return !VG_(strchr)(symbol, '.');
    return !*name && (!*symbol || *symbol == '@' || after(symbol, ".llvm."));
}

/* `symbol` may be NULL. */
static bool find_among(const char *symbol, const Signature *signatures, size_t count, HeapOperation *found) {
    for (size_t i = 0; symbol && i < count; i++) {
        if (is_named(symbol, signatures[i].name)) {
            *found = signatures[i].allocator;
            return true;
        }
    }
    return false;
}

#define FIND(symbol, signatures, found) find_among(symbol, signatures, COUNT_OF(signatures), found)

static bool is_operator(const char *symbol, const char *single, const char *array,
                        const char *const *parameters, size_t count) {
    const char *rest = after(symbol, single) ? after(symbol, single) : after(symbol, array);
    for (size_t i = 0; rest && i < count; i++)
        if (is_named(rest, parameters[i]))
            return true;
    return false;
}

/* Newer compilers mangle the shims, as in _RNvCsfLfy6EI15iL_7___rustc12___rust_alloc. */
static const char *without_rust_crate(const char *symbol) {
    static const char crate[] = "7___rustc";
    const char *name = after(symbol, "_RNvC") ? VG_(strstr)(symbol, crate) : NULL;
    if (!name)
        return symbol;
    for (name += sizeof crate - 1; VG_(isdigit)(*name);)
        name++;
    return name + (*name == '_');
}

static HeapOperation find_standard(const char *symbol) {
    if (is_operator(symbol, "_Znw", "_Zna", new_parameters, COUNT_OF(new_parameters)))
        return (HeapOperation){ALLOCATOR_NEW, .size = 1};
    if (is_operator(symbol, "_Zdl", "_Zda", delete_parameters, COUNT_OF(delete_parameters)))
        return (HeapOperation){ALLOCATOR_FREE, .pointer = 1};
    HeapOperation found = {0};
    for (size_t i = 0; i < COUNT_OF(c_prefixes); i++)
        FIND(after(symbol, c_prefixes[i]), c_functions, &found);
    for (size_t i = 0; i < COUNT_OF(rust_prefixes); i++)
        if (FIND(after(without_rust_crate(symbol), rust_prefixes[i]), rust_functions, &found))
            found.is_rust_shim = true;
    return found;
}

static uint8_t shifted(uint8_t place) {
    return place ? (uint8_t)(place + 1) : 0;
}

static HeapOperation find_in_mimalloc(const char *symbol) {
    HeapOperation found = {0};
    const char *name = after(symbol, "mi_");
    if (FIND(after(symbol, "mi_heap_"), mimalloc_functions, &found)) {
        found.pointer = shifted(found.pointer);
        found.size = shifted(found.size);
        found.count = shifted(found.count);
        return found;
    }
    if (!FIND(name, mimalloc_functions, &found) && !FIND(name, mimalloc_own_functions, &found))
        FIND(name, c_functions, &found);
    return found;
}

/* An object that replaces only operator new, say, may still have a second allocator that is hidden. */
static bool is_malloc(const char *symbol) {
    for (size_t i = 0; i < COUNT_OF(c_prefixes); i++) {
        const char *name = after(symbol, c_prefixes[i]);
        if (name && (is_named(name, "malloc") || is_named(name, "mallocx")))
            return true;
    }
    return false;
}

/* Names such as mi_new are mimalloc's only beside one that no other library would have. */
void allocators_survey(Object *object, const char *symbol) {
    const char *name = without_rust_crate(symbol);
    if (after(symbol, "mi_malloc") || after(symbol, "mi_heap_malloc"))
        object->allocators |= DEFINES_ALLOCATOR | DEFINES_MIMALLOC;
    else if (is_named(name, "__rdl_alloc"))
        object->allocators |= DEFINES_RUST_DEFAULT;
    else if (is_named(name, "rust_begin_unwind") || is_named(name, "rust_eh_personality"))
        object->allocators |= DEFINES_RUST_RUNTIME;
    else if (is_named(name, "__rust_alloc"))
        object->allocators |= DEFINES_RUST_SHIMS;
    else if (is_malloc(symbol))
        object->allocators |= DEFINES_ALLOCATOR;
}

bool allocators_is_shim(const char *name) {
    for (size_t i = 0; i < COUNT_OF(shim_names); i++)
        if (after(name, shim_names[i]))
            return !after(name, "std::") || !VG_(strstr)(name, "construct");
    return VG_(strstr)(name, "::operator new") != NULL;
}

HeapOperation allocators_find(const Object *object, const char *symbol) {
    HeapOperation found = find_standard(symbol);
    return !found.kind && object->allocators & DEFINES_MIMALLOC ? find_in_mimalloc(symbol) : found;
}
