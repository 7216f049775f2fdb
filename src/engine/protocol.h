/* What the engine and the command say to each other: the engine's questions while the program runs, its dump,
 * and its reports on Google Benchmark. (deterministic/findings.h has the rest.) Both sides come from one
 * build, so any of this may change. This header needs neither GLib nor Valgrind. */
#ifndef CPROF_ENGINE_PROTOCOL_H
#define CPROF_ENGINE_PROTOCOL_H

#include <stdint.h>

/* The counts, in Cachegrind's order. Each access is followed by its first-level and last-level misses, and
 * each kind of branch by its mispredictions. */
typedef enum {
    COLUMN_INSTRUCTIONS = 0,
    COLUMN_READS = 3,
    COLUMN_WRITES = 6,
    COLUMN_BRANCHES = 9,
    COLUMN_INDIRECT_BRANCHES = 11,
    COLUMN_COUNT = 13,
} DumpColumn;

/* The counts of --heap. A later part of a dump may take back some of the peak, so that count wraps round. */
typedef enum { HEAP_ALLOCATIONS, HEAP_BYTES, HEAP_PEAK, HEAP_COLUMN_COUNT } HeapColumn;

static inline int heap_counts_any(const uint64_t counts[HEAP_COLUMN_COUNT]) {
    return counts[HEAP_ALLOCATIONS] || counts[HEAP_PEAK];
}

/* What an object's symbols tell of its allocators. */
typedef enum {
    DEFINES_ALLOCATOR = 1 << 0, /* other than Rust's shims */
    DEFINES_MIMALLOC = 1 << 1,
    DEFINES_RUST_RUNTIME = 1 << 2,
    DEFINES_RUST_SHIMS = 1 << 3,
    DEFINES_RUST_DEFAULT = 1 << 4, /* the allocator that forwards to malloc */
} ObjectAllocators;

/* The counts of --data for one event and one datum. The last two are bytes of D1's lines; see line_use.h. */
typedef enum {
    ACCESS_COUNT,
    ACCESS_MISSES,
    ACCESS_LAST_LEVEL_MISSES,
    ACCESS_FETCHED,
    ACCESS_USED,
    ACCESS_COLUMN_COUNT,
} AccessColumn;

/* What a datum is, and what follows that in its record. */
typedef enum {
    ORIGIN_UNKNOWN,
    ORIGIN_VARIABLE, /* object, address in the file */
    ORIGIN_HEAP,     /* the segments that made the calls to the allocator, the innermost first, and then 0 */
    ORIGIN_MAPPED,   /* the same for anonymous memory that no allocator asked for */
    ORIGIN_FILE,     /* path */
    ORIGIN_ALLOCATOR,
    ORIGIN_MAIN_STACK,
    ORIGIN_THREAD_STACKS,
    ORIGIN_THREAD_LOCALS,
    ORIGIN_COUNT,
} DatumOrigin;

enum { DUMP_MOST_CALLS = 64 };

/* Tells a file from one that took its place. */
typedef struct {
    uint64_t device;
    uint64_t inode;
    uint64_t version;
} FileIdentity;

/* Reproducible builds give every file one time, but a file's first page holds its build id. A shorter file is
 * padded with zeros. */
typedef uint64_t FirstPage[512];

static inline uint64_t file_version(uint64_t modified_seconds, uint64_t nanoseconds, const FirstPage page) {
    uint64_t version = modified_seconds << 30 | nanoseconds;
    for (unsigned i = 0; i < sizeof(FirstPage) / sizeof *page; i++)
        version = (version ^ version >> 29) * 0x9e3779b97f4a7c15 + page[i];
    return version;
}

/* The engine reads no debug information. It connects to the command's socket for each question, and gets an
 * Answer followed by its CodeRanges, sorted and disjoint. */
typedef enum {
    ASK_SYMBOLS,   /* announces an object; the answer has the functions of --only in it */
    ASK_INLINED,   /* the answer covers the address, and tells where inlined copies lie around it */
    ASK_VARIABLES, /* the answer has the object's global and static variables */
    ASK_OWN_CODE,  /* the answer has the code that may name a heap block; `scopes` holds its Ownership */
} QuestionKind;

/* How surely code is the user's own: by its object alone, or by its source file too. */
typedef enum { OWN_NOT, OWN_OBJECT, OWN_SOURCE } Ownership;

#define QUESTION_SOCKET "questions"

typedef struct {
    FileIdentity file;
    uint64_t kind;
    uint64_t address; /* all addresses in questions and answers are the file's own */
    char path[4096];
} Question;

typedef struct {
    uint32_t range_count;
    uint32_t needs_places; /* whether the report can tell the instructions of a function apart */
} Answer;

enum { MOST_SCOPES = 32 };

/* Starts a line of Valgrind's log that tells of a name of --only that ran. Its index follows, from 0. */
#define LOG_FUNCTION_ENTERED "cprof: entered function "

typedef struct {
    uint64_t low;
    uint64_t high;
    uint32_t scopes;      /* a bit for each name of --only that this code belongs to */
    uint32_t inlined;     /* the same for code within the same chain of inlined functions; 0 for none */
    uint64_t is_resolver; /* of an indirect function: the scope is the function that it returns */
} CodeRange;

/* A dump is DUMP_MAGIC and then records, each a DumpRecord and its fields. Numbers are in LEB128, and a text
 * is its length and its bytes. Objects, functions, segments, nodes, tasks and data are numbered from 1 as
 * they appear; 0 is none. Each DUMP_END closes a part, and the parts add up. */
#define DUMP_MAGIC "cprof engine dump\n"

typedef enum {
    DUMP_SETUP,    /* DumpSetup flags; the size, associativity and line size of I1, D1 and LL */
    DUMP_OBJECT,   /* FileIdentity, load bias, path */
    DUMP_FUNCTION, /* object, address, whether it is in the text section, name (empty if it has none) */
    DUMP_SEGMENT,  /* function, address, whether the first instruction was counted already, the
                      number of instructions, the offset of each as a 32-bit number, the number of events, and
                      for each its instruction, its column and whether it is guarded */
    DUMP_NODE,     /* function, calling node, the segment that made the call */
    DUMP_TASK,     /* thread, the task around it, the region that is open within that (empty if none) */
    DUMP_DATUM,    /* DatumOrigin, and what that says */
    DUMP_CONTEXT,  /* node, task, and its lumped instructions; the counts that follow are this context's */
    DUMP_RUNS,     /* segment, runs */
    DUMP_RUNS_AND_MISSES, /* the same, the runs of its guarded event, and two counts for each event */
    DUMP_ALLOCATIONS,     /* the segment that called an allocator, and each HeapColumn */
    DUMP_MEMORY_USE, /* object, its ObjectAllocators, the bytes that it mapped outside allocators, the part of
                        those that code without symbols mapped, and the bytes that it got from allocators */
    DUMP_ACCESSES,   /* node, task, segment, the index of its event, datum, and each AccessColumn */
    DUMP_BLOCKS,     /* datum, and the bytes and the number of its new blocks */
    DUMP_CALL, /* calling function, segment, called function, whether that was already running, the number
                  of calls, the first dump_width counts, and with DUMP_HAS_HEAP each HeapColumn */
    DUMP_END,  /* DumpRemark flags, the instructions that other threads ran during a scope, DumpEnd */
} DumpRecord;

typedef enum {
    DUMP_HAS_CACHES = 1 << 0,
    DUMP_HAS_BRANCHES = 1 << 1,
    DUMP_HAS_HEAP = 1 << 2,
    DUMP_HAS_DATA = 1 << 3,
} DumpSetup;

static inline unsigned dump_width(unsigned setup) {
    return setup & DUMP_HAS_BRANCHES ? COLUMN_COUNT : setup & DUMP_HAS_CACHES ? COLUMN_BRANCHES : 1;
}

typedef enum {
    REMARK_ZEROED = 1 << 0,         /* the program discarded counts through a client request */
    REMARK_PAUSED = 1 << 1,         /* it switched counting off or on through one */
    REMARK_UNANSWERED = 1 << 2,     /* a question on a scope got no answer */
    REMARK_NO_ALLOCATOR = 1 << 3,   /* no object has the symbol of an allocator */
    REMARK_FREED_UNSEEN = 1 << 4,   /* an allocator freed blocks without telling which */
    REMARK_RUST_ALLOCATOR = 1 << 5, /* a shim of Rust's gave a block that no known allocator did */
    REMARK_LOST_TRACK = 1 << 6,     /* it went on in a call whose callers are not known; see unwind.h */
} DumpRemark;

/* The last byte of a dump tells how far its process came. */
typedef enum { DUMP_AT_REQUEST = 'R', DUMP_AT_EXEC = 'X', DUMP_AT_EXIT = 'E' } DumpEnd;

/* A dump is named by its process's number. Where that is taken, as in another pid namespace, a multiple of
 * this is added. */
enum { DUMP_NUMBER_STEP = 10000000 };

/* The file of --google-benchmark is a run of these: one as a thread ends a pass that counts, and one for each
 * skip or fork. */
typedef struct {
    uint64_t iterations;
    uint32_t skipped; /* the benchmark called SkipWithError or SkipWithMessage */
    uint32_t forked;  /* while it was timed */
} BenchmarkReport;

#endif
