/* The program's code as the engine counts it: objects, functions and segments. None is ever freed, so each
 * outlives the library that it came from.
 *
 * A segment is a run of instructions that is counted as a whole or not at all, with everything about it that
 * is known before it runs. Without simulated caches, the translated code counts a segment's runs itself. With
 * them, each run leaves one record in the trace: the segment's address, then a word for each value that is
 * new in its block. Words are numbered from the record's first, so those of the block's earlier records are
 * negative.
 *
 * This module uses nothing of Valgrind's, so that the simulator's test can link it. */
#ifndef CPROF_ENGINE_COUNT_SEGMENT_H
#define CPROF_ENGINE_COUNT_SEGMENT_H

#include "engine/protocol.h"

#include <stdbool.h>
#include <stddef.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Its number in the dump. Numbers go on rising after a fork, which tells the child's from its parent's. */
typedef uint32_t DumpNumber;

typedef struct {
    FileIdentity file;
    uint64_t bias; /* what loading added to the file's own addresses */
    const char *path;
    uint32_t allocators; /* ObjectAllocators, with --heap */
    bool needs_places;   /* false where it has no lines and no addresses are wanted; see Segment.lump */
    DumpNumber number;
} Object;

typedef enum {
    /* A stub of the procedure linkage table, or the loader's resolver. What it jumps to takes its place. */
    FUNCTION_FORWARDS = 1 << 0,
    FUNCTION_IS_STUB = 1 << 1,
    FUNCTION_STARTS_COUNTING = 1 << 2, /* as it returns */
    FUNCTION_STOPS_COUNTING = 1 << 3,  /* as it is entered */
    FUNCTION_ALLOCATES = 1 << 4,       /* for its caller, which is charged with that */
    FUNCTION_RUNS_GOROUTINE = 1 << 5,  /* by its last jump, with the goroutine in r14 */
} FunctionTrait;

/* What a function does to the heap, and the places of its arguments, from 1; 0 where it has none. */
typedef struct {
    uint8_t kind; /* AllocatorKind */
    uint8_t pointer, size, count;
    bool is_rust_shim;
} HeapOperation;

/* The bits of the traits from here on tell which member of Google Benchmark's State it is, if any. */
enum { FUNCTION_MEMBER_SHIFT = 16 };

typedef struct {
    uint32_t running;  /* how many frames of the current stack are its */
    uint32_t traits;   /* FunctionTrait */
    uint64_t family;   /* shared with its .cold piece; all of an object's code without symbols has one */
    Object *object;    /* NULL for generated code */
    const char *name;  /* NULL without a symbol */
    uint64_t address;  /* 0 for one that stands for all code without symbols */
    struct Node *node; /* its only one, unless stacks are recorded */
    bool in_text;      /* it lies in its object's text section */
    uint32_t lump;     /* that of its segments, once it has any */
    bool is_short;     /* its segments may have slots */
    uint32_t slot_count;
    struct Segment *last_with_slot;
    DumpNumber number;
    HeapOperation allocator;
} Function;

/* Outside the text section, code without a symbol is the linker's stubs. */
static inline bool function_is_unnamed_stub(const Function *function) {
    return function->object && !function->in_text && !function->name;
}

typedef enum {
    EVENT_FETCH,
    EVENT_DATA,
    EVENT_GUARDED_DATA,    /* its word holds ADDRESS_SKIPPED when the access did not happen */
    EVENT_BRANCH,          /* at `offset`; its word tells whether it was taken */
    EVENT_INDIRECT_BRANCH, /* at `offset`; its word holds the target */
} EventKind;

enum { WORD_NONE = 0 };
#define ADDRESS_SKIPPED UINT64_MAX

/* A branch, or a use of memory at `offset` from the value of a word, or from zero with WORD_NONE. */
typedef struct {
    uint64_t offset;
    int16_t word;
    uint16_t size;
    uint8_t kind;        /* EventKind */
    uint8_t column;      /* DumpColumn */
    uint8_t instruction; /* its place in the segment */
    uint64_t misses[2];  /* in the first and the last level, or mispredictions and zero */
} Event;

/* How control may leave the function at a segment's end. The last three also report the stack pointer. */
typedef enum { ENDING_NONE, ENDING_JUMP, ENDING_INDIRECT_JUMP, ENDING_CALL, ENDING_RETURN } Ending;

/* In one allocation with its events, and then each instruction's distance from the first as an int32_t. */
typedef struct Segment {
    const void *code;        /* see compiler.h */
    struct Context *context; /* to which its runs, guarded runs and misses so far belong */
    uint64_t runs;

    /* The segments of one function may share this number, and then need no context of their own; otherwise it
     * is 0. Their instructions go in one sum to the running context. Where the report can tell them apart,
     * each also counts its runs in a slot of that context; see contexts.h. */
    uint32_t lump;
    uint16_t slot;  /* from 1 */
    uint8_t ending; /* Ending */
    bool is_entry;  /* it begins its function */

    Function *function;
    Function *callee; /* what a call to it starts */
    uint64_t address;
    uint64_t end;          /* the address after its last instruction */
    uint32_t scopes;       /* the names of --only of which it is an inlined copy */
    uint32_t opens;        /* those whose function it is part of */
    bool moves_stack : 1;  /* its block sets the stack pointer */
    bool loads_stack : 1;  /* since the last ending, to a value from outside the running frame */
    bool follows_call : 1; /* a call that has run returns to it */
    bool continues;        /* an earlier segment has counted its first instruction */
    uint8_t instruction_count, event_count, record_words;
    int16_t stack_word; /* the word that holds the stack pointer for its ending */
    uint32_t inlined;   /* as in CodeRange, for its last instruction */

    DumpNumber number;
    uint64_t guarded_runs;
    struct Segment *stubs;             /* stands for the stubs that its call went through */
    struct Arc *arc;                   /* of its latest call */
    struct Segment *earlier_with_slot; /* in its function */
    struct Segment *next;              /* with the same address */
    struct SegmentUse *use;            /* with --data; see line_use.h */
    uint8_t heat;                      /* see compiler.h */
    Event events[];
} Segment;

static inline bool segment_is_lumped(const Segment *segment) {
    return segment->lump && !segment->slot;
}

enum { SEGMENT_MAX_EVENTS = 17, SEGMENT_MAX_INSTRUCTIONS = 128 };

static inline int32_t *segment_offsets(const Segment *segment) {
    return (int32_t *)(segment->events + segment->event_count);
}

static inline size_t segment_size(size_t events, size_t instructions) {
    return sizeof(Segment) + events * sizeof(Event) + instructions * sizeof(int32_t);
}

/* What one run adds to a column of instructions, accesses or branches, leaving out a guarded access. */
uint32_t segment_count(const Segment *segment, DumpColumn column);

/* A segment under construction. */
typedef struct {
    Segment *segment; /* the caller's, with room for the most events and instructions */
    int32_t offsets[SEGMENT_MAX_INSTRUCTIONS];
    uint64_t last_address;
    uint32_t fetch_line_size;
    uint64_t last_fetched_line;
} SegmentDraft;

/* Starts the first segment of a block. A fetch that stays in the line fetched last must hit, and makes no
 * event. With a line size of 0, no fetch does. */
void segment_draft_init(SegmentDraft *draft, Segment *room, uint32_t fetch_line_size);

/* Starts the block's next segment, in the same function and scopes. */
void segment_draft_restart(SegmentDraft *draft);

void segment_draft_add_instruction(SegmentDraft *draft, uint64_t address, uint16_t size);

/* Gives an empty segment the last instruction of the one before, to which its events and ending belong. */
void segment_draft_continue(SegmentDraft *draft);

void segment_draft_add_event(SegmentDraft *draft, Event event);

/* Completes the segment in the caller's room, and gives its size. */
size_t segment_draft_finish(SegmentDraft *draft);

/* Whether two segments count the same code in the same way. */
bool segment_equals(const Segment *one, const Segment *other);

/* Finds the context of a segment that is about to run; see calls.h. */
typedef void SegmentEntry(Segment *segment);

/* What the code of a segment reads and writes as it runs, or as its record is replayed. */
typedef struct {
    /* A segment that last ran in another context must first call `calls_enter`. While a lump runs, this has
     * its number, and any other segment must call. NULL makes the next one call, whichever it is. */
    struct Context *context;
    uint64_t *slots; /* of the running lump, in its context */
    Segment *from;   /* the last one with an ending, until that is dealt with */
    uint64_t stack_pointer;
    uint64_t stub_instructions; /* run since `from` */
    uint64_t charged;           /* the total of instructions when a context was last charged */
    uint64_t totals[COLUMN_COUNT];
    uint64_t stub_jumps, stub_mispredictions; /* the indirect ones since `from`, if branches are predicted */
} Running;

#endif
