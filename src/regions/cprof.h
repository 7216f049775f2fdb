/* Named regions: time parts of a C or C++ program, or count their instructions. See cprof(3).
 *
 *     void parse(void) {
 *         CPROF_SCOPE("parse");
 *         ...
 *     }
 *
 * Link with -lcprof, or define CPROF_DISABLE to compile it all away. Any thread may call anything here; a
 * signal handler may not. Names that end in an underscore are private to this header. */
#ifndef CPROF_H
#define CPROF_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CPROF_MAX_NAME 1023     /* bytes in a name */
#define CPROF_MAX_REGIONS 65000 /* distinct names in a process */
#define CPROF_MAX_DEPTH 65536   /* calls open at once in a thread */
#define CPROF_MAX_THREADS 1024  /* threads of a process with numbers of their own; later ones share 0 */
#define CPROF_BUCKETS 496       /* eight to each power of two */

enum cprof_misuse {
    CPROF_UNMATCHED, /* an end with no begin */
    CPROF_CROSSED,   /* a call that was open when a region around it ended */
    CPROF_LEFT_OPEN, /* a call that was open when its thread or process ended */
    CPROF_TOO_DEEP,  /* a call beyond CPROF_MAX_DEPTH */
    CPROF_BAD_NAME,  /* a call timed as "(other)": its name was null, empty, too long or one too many */
    CPROF_MISUSE_KINDS
};

/* Covers the calls that have ended. Under recursion the totals count the outermost call alone, so that no
 * time counts twice, while every other figure takes each call as one sample. */
struct cprof_stats {
    uint64_t calls;
    uint64_t total_ns;
    uint64_t self_ns; /* outside any nested region */
    uint64_t last_ns;
    uint64_t min_ns;
    uint64_t max_ns;
    double mean_ns;
    double stddev_ns; /* of a sample: the divisor is calls - 1 */
    double median_ns; /* percentiles are estimates, within the bucket that holds the true value */
    double p90_ns;
    double p99_ns;
    uint64_t outliers; /* calls in buckets wholly over 1.5 interquartile ranges outside the quartiles */
    double trimmed_mean_ns;
    double trimmed_stddev_ns;
    uint64_t heap_calls; /* those that recorded heap growth, which is negative where more was freed */
    int64_t heap_total_bytes;
    int64_t heap_min_bytes;
    int64_t heap_max_bytes;
    uint64_t misuse[CPROF_MISUSE_KINDS];
    uint64_t histogram[CPROF_BUCKETS]; /* calls from cprof_bucket_min_ns(i) to cprof_bucket_max_ns(i) */
};

/* Remembers the look-up of a name, which must outlive it unchanged. Start one as {name, 0}. */
struct cprof_site {
    const char *name;
    uint16_t id_;
};

/* Flags for cprof_print and cprof_visit. */
#define CPROF_BY_THREAD 1u
#define CPROF_CSV 2u

/* Returns false to stop. Threads are numbered from 1 as they first use a region; 0 stands for several. */
typedef bool cprof_visitor(const char *name, unsigned thread, const struct cprof_stats *stats, void *data);

#define CPROF_INLINE_ static inline __attribute__((always_inline, unused))

#ifndef CPROF_DISABLE

#pragma GCC visibility push(default)

/* Fill in the figures of all threads, or of the calling one. They return whether any call has ended. */
bool cprof_read(const char *name, struct cprof_stats *stats);
bool cprof_read_thread(const char *name, struct cprof_stats *stats);

/* Forget what every thread has recorded. A call that is open counts in full when it ends. */
void cprof_reset(const char *name);
void cprof_reset_all(void);

/* Go through the regions, largest total first. They return false if stopped, or with errno on failure. */
bool cprof_visit(unsigned flags, cprof_visitor *visitor, void *data);
bool cprof_print(FILE *stream, unsigned flags);

/* The bounds, both included, of a bucket below CPROF_BUCKETS. */
uint64_t cprof_bucket_min_ns(unsigned bucket);
uint64_t cprof_bucket_max_ns(unsigned bucket);

void cprof_begin_(struct cprof_site *site);
void cprof_begin_heap_(struct cprof_site *site);
void cprof_end_(struct cprof_site *site);
void cprof_begin_named_(const char *name);
void cprof_end_named_(const char *name);

/* Null, except in a thread that Valgrind may be counting: there it is the client request that switches
 * counting off or on. */
extern __thread const uintptr_t *cprof_toggle_ __attribute__((tls_model("initial-exec")));

#pragma GCC visibility pop

/* Makes a Valgrind client request unless `request` is null; `reply` is set only under Valgrind. The branch
 * also ends Callgrind's basic block, which it would otherwise count or drop whole, the caller's part too. */
#if defined(__x86_64__)
#define CPROF_REQUEST_(request, access, reply)                                                               \
    __asm__ volatile("testq %%rax, %%rax; jz .Lcprof%=\n\t"                                                  \
                     "rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi\n\t"                 \
                     "xchgq %%rbx, %%rbx\n"                                                                  \
                     ".Lcprof%=:"                                                                            \
                     : access "d"(reply)                                                                     \
                     : "a"(request)                                                                          \
                     : "cc", "memory")
#elif defined(__aarch64__)
#define CPROF_REQUEST_(request, access, reply)                                                               \
    __asm__ volatile("cbz %1, .Lcprof%=; mov x4, %1; mov x3, %0\n\t"                                         \
                     "ror x12, x12, #3; ror x12, x12, #13; ror x12, x12, #51; ror x12, x12, #61\n\t"         \
                     "orr x10, x10, x10; mov %0, x3\n"                                                       \
                     ".Lcprof%=:"                                                                            \
                     : access "r"(reply)                                                                     \
                     : "r"(request)                                                                          \
                     : "x3", "x4", "memory")
#else
#define CPROF_REQUEST_(request, access, reply) ((void)(request), (void)((reply) = 0))
#endif

/* The caller switches counting off around the call, so that Callgrind sees nothing of the library, nor of
 * the dynamic linker on the way to it. */
#define CPROF_UNCOUNTED_(function, argument)                                                                 \
    do {                                                                                                     \
        uintptr_t cprof_reply_;                                                                              \
        CPROF_REQUEST_(cprof_toggle_, "=", cprof_reply_);                                                    \
        function(argument);                                                                                  \
        CPROF_REQUEST_(cprof_toggle_, "=", cprof_reply_);                                                    \
    } while (0)

/* C++ would accept any expression for a static's name, and then keep its first value for good. */
#if defined(__cplusplus) && __cplusplus >= 201103L
#define CPROF_SITE_(site, name)                                                                              \
    constexpr const char *site##name_ = name;                                                                \
    static struct cprof_site site = {site##name_, 0}
#else
#define CPROF_SITE_(site, name) static struct cprof_site site = {name, 0}
#endif

#define CPROF_MARK_(mark, name)                                                                              \
    do {                                                                                                     \
        CPROF_SITE_(cprof_site_, name);                                                                      \
        mark(&cprof_site_);                                                                                  \
    } while (0)

#define CPROF_SCOPE_NUMBERED_(begin, name, n)                                                                \
    CPROF_SITE_(cprof_site_##n##_, name);                                                                    \
    struct cprof_site *const cprof_scope_##n##_ __attribute__((cleanup(cprof_scope_end_), unused)) =         \
        (begin(&cprof_site_##n##_), &cprof_site_##n##_)
#define CPROF_SCOPE_(begin, name, n) CPROF_SCOPE_NUMBERED_(begin, name, n)

#else /* CPROF_DISABLE */

#define CPROF_UNCOUNTED_(function, argument) ((void)(argument))
#define CPROF_MARK_(mark, name) ((void)sizeof(name))
#define CPROF_SCOPE_(begin, name, n) ((void)sizeof(name))

CPROF_INLINE_ bool cprof_read(const char *name, struct cprof_stats *stats) {
    (void)name;
    __builtin_memset(stats, 0, sizeof *stats);
    return false;
}

CPROF_INLINE_ bool cprof_read_thread(const char *name, struct cprof_stats *stats) {
    return cprof_read(name, stats);
}

CPROF_INLINE_ void cprof_reset(const char *name) {
    (void)name;
}

CPROF_INLINE_ void cprof_reset_all(void) {
}

CPROF_INLINE_ bool cprof_visit(unsigned flags, cprof_visitor *visitor, void *data) {
    (void)flags, (void)visitor, (void)data;
    return true;
}

CPROF_INLINE_ bool cprof_print(FILE *stream, unsigned flags) {
    (void)stream, (void)flags;
    return true;
}

CPROF_INLINE_ uint64_t cprof_bucket_min_ns(unsigned bucket) {
    (void)bucket;
    return 0;
}

CPROF_INLINE_ uint64_t cprof_bucket_max_ns(unsigned bucket) {
    return cprof_bucket_min_ns(bucket);
}

#endif /* CPROF_DISABLE */

/* For a constant name. A scope ends with its block. The HEAP forms also record the growth of the heap. */
#define CPROF_SCOPE(name) CPROF_SCOPE_(cprof_site_begin, name, __COUNTER__)
#define CPROF_SCOPE_HEAP(name) CPROF_SCOPE_(cprof_site_begin_heap, name, __COUNTER__)
#define CPROF_BEGIN(name) CPROF_MARK_(cprof_site_begin, name)
#define CPROF_BEGIN_HEAP(name) CPROF_MARK_(cprof_site_begin_heap, name)
#define CPROF_END(name) CPROF_MARK_(cprof_site_end, name)

/* For a name made at run time that lasts: as cheap as the macros, however long it is. */
CPROF_INLINE_ void cprof_site_begin(struct cprof_site *site) {
    CPROF_UNCOUNTED_(cprof_begin_, site);
}

CPROF_INLINE_ void cprof_site_begin_heap(struct cprof_site *site) {
    CPROF_UNCOUNTED_(cprof_begin_heap_, site);
}

CPROF_INLINE_ void cprof_site_end(struct cprof_site *site) {
    CPROF_UNCOUNTED_(cprof_end_, site);
}

CPROF_INLINE_ void cprof_scope_end_(struct cprof_site *const *site) {
    CPROF_UNCOUNTED_(cprof_end_, *site);
}

/* For any name: it is read on each call, and need not outlive it. */
CPROF_INLINE_ void cprof_begin(const char *name) {
    CPROF_UNCOUNTED_(cprof_begin_named_, name);
}

CPROF_INLINE_ void cprof_begin_heap(const char *name) {
    struct cprof_site site = {name, 0};
    cprof_site_begin_heap(&site);
}

CPROF_INLINE_ void cprof_end(const char *name) {
    CPROF_UNCOUNTED_(cprof_end_named_, name);
}

#ifdef __cplusplus
}
#endif

#endif
