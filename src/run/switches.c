#include "run/switches.h"

#include "base/text.h"
#include "read/function_names.h"
#include "symbols/disassemble.h"

enum { OF_CALLS = DETAIL_CALLS | DETAIL_STACKS };

/* What a function's instructions show. */
typedef enum {
    LOADS_STACK = 1 << 0,   /* from memory outside its frame */
    ADOPTS_STACK = 1 << 1,  /* from a register, as compilers also do where a frame varies in size */
    STORES_STACK = 1 << 2,  /* in memory outside its frame */
    HAS_FRAME = 1 << 3,     /* it keeps the stack pointer in a register that calls preserve */
    YIELDS = 1 << 4,        /* it enters the kernel, or spins */
    LEAVES_OBJECT = 1 << 5, /* Callgrind saw it call another object */
} Habit;

/* "0x8(%rdi)". Clang reaches an aligned frame through %rbx, so a load from there is like one from a register.
 */
#define OUTSIDE_FRAME "(?:[^%,]*\\((?!%[er](?:sp|bp|bx))[^)]*\\)|%[fg]s:[^,]*)"
#define SP "%[er]sp"

/* Each group stands for the Habit of its number. */
static const char habit_groups[] =
    "^(?:(mov +" OUTSIDE_FRAME "," SP "|xchg .*(?<!\\()" SP ".*)|" /* mov (%rsi),%rsp */
    "(mov +(?:%(?![er]bp)\\w+|[^%,]*\\(%rbx\\))," SP ")|"          /* mov %rdi,%rsp */
    "(mov +" SP "," OUTSIDE_FRAME ")|"                             /* mov %rsp,0x8(%rdi) */
    "(mov +" SP ",%(?:[er]b[px]|r1[2-5]))|"                        /* mov %rsp,%rbp */
    "((?:syscall|sysenter|int|svc|scv?|ecall|pause|yield)\\b.*))(?:$| )";

/* Where the instructions are of another processor: "swapcontext", "jump_fcontext", "runtime.mcall.abi0". */
#define SWITCHERS                                                                                            \
    "^(?:_*(?:swap|set)context|(?:jump|ontop)_fcontext|runtime\\.(?:gogo|mcall)|coro(?:utine)?_transfer|"    \
    "slp_switch|_mco_switch|co_switch|acosw)\\b"

/* The functions and libraries that load a stack pointer to go back up the stack, which Callgrind follows:
 * "____longjmp_chk" or "libgcc_s.so.1". */
#define UNWINDERS "longjmp|_jumpto|^(?:ld-|libc[.-]|libgcc_s|libunwind)"

/* System calls that neither wait for another thread's work nor ask for it: "__mmap", "__lll_lock_wait". */
#define SELF_CONTAINED                                                                                       \
    "^_*(?:GI_+)?(?:libc_)?(?:m(?:map|unmap|remap|protect|advise)|brk|clock_get|time|get[a-z]+$|open|close|" \
    "[a-z]*stat|lseek|write|lll_lock_|(?:pthread_)?sig(?:action|procmask|mask))"

static bool is_scoped(const Request *request) {
    return request->only->len || request->regions->len;
}

bool switches_matter(const Request *request) {
    return is_scoped(request) || request->wanted & OF_CALLS || request->traits.jumps_between_stacks;
}

/* The Habits of each function. */
static unsigned *find_habits(const Profiler *code) {
    unsigned *habits = g_new0(unsigned, code->functions.count + 1);
    Pattern *pattern = pattern_constant(habit_groups);
    g_autoptr(Disassembly) disassembly = disassembly_new(code, NULL, pattern);
    for (uint32_t i = 0; i < code->sites.count; i++)
        for (unsigned bit = 0; 1U << bit <= YIELDS && pattern_match(pattern, disassembly->texts[i]); bit++)
            habits[profiler_site(code, i)->function] |= pattern_at(pattern, bit + 1) ? 1U << bit : 0;
    for (uint32_t i = 0; i < code->calls.count; i++) {
        const Call *call = profiler_call(code, i);
        if (profiler_function(code, call->caller)->object != profiler_function(code, call->callee)->object)
            habits[call->caller] |= LEAVES_OBJECT;
    }
    return habits;
}

static bool is_unwinder(const Function *function) {
    Pattern *pattern = pattern_constant(UNWINDERS);
    return pattern_match(pattern, function->name) ||
           (function->object && pattern_match(pattern, text_file_name(function->object)));
}

/* Callgrind takes a longjmp for a call only where it leads down the stack, and so into a coroutine. */
static bool switches_stacks(const Function *function, unsigned habits) {
    bool loads =
        habits & LOADS_STACK || (habits & ADOPTS_STACK && (habits & STORES_STACK || !(habits & HAS_FRAME)));
    return loads && (habits & LEAVES_OBJECT || !is_unwinder(function));
}

/* A function that switches stacks, and one that may let other threads work; NULL where there is none. */
typedef struct {
    const char *stacks;
    const char *threads;
} Switchers;

static Switchers find_switchers(Profiler *code) {
    g_autofree unsigned *habits = find_habits(code);
    Pattern *known = pattern_constant(SWITCHERS);
    Pattern *self_contained = pattern_constant(SELF_CONTAINED);
    Switchers found = {0};
    for (uint32_t i = 0, last = NO_FUNCTION; i < code->sites.count; i++) {
        uint32_t number = profiler_site(code, i)->function;
        const Function *function = profiler_function(code, number);
        if (number == last)
            continue;
        last = number;
        if (pattern_match(known, function->name) || switches_stacks(function, habits[number]))
            found.stacks = function->name;
        if (habits[number] & YIELDS && !pattern_match(self_contained, function->name))
            found.threads = function->name;
    }
    return found;
}

static void note_stack_switch(Profiler *profiler, const char *function) {
    profiler_note_gap(profiler,
                      "the program switches stacks in %s, after which Callgrind does not know who called "
                      "whom; use --engine fast",
                      function);
}

void switches_review_saved(Profiler *profiler) {
    if (!setup_engine_has(&profiler->setup, INFERS_CALLS) || !(profiler->detail & OF_CALLS))
        return;
    Pattern *known = pattern_constant(SWITCHERS);
    for (uint32_t i = 0; i < profiler->functions.count; i++)
        if (pattern_match(known, profiler_function(profiler, i)->name))
            note_stack_switch(profiler, profiler_function(profiler, i)->name);
}

void switches_review(Profiler *profiler, const Dumps *dumps, const Valgrind *valgrind,
                     const Request *request) {
    if (!switches_matter(request))
        return;
    g_autoptr(Profiler) code = profiler_new(PROFILER_CALLGRIND, DETAIL_ADDRESSES | DETAIL_CALLS);
    code->is_live = true;
    FOR_EACH (const Dump, dump, dumps->counted)
        read_file(code, dump->path, &(FileFacts){.process = dump->process, .inside = valgrind->inside}, NULL);
    function_names_settle(code, NULL);
    Switchers found = find_switchers(code);
    if (found.stacks &&
        (request->only->len || request->traits.jumps_between_stacks || request->recorded & OF_CALLS)) {
        note_stack_switch(profiler, found.stacks);
    } else if (found.stacks && request->wanted & OF_CALLS) {
        profiler->detail &= ~(unsigned)OF_CALLS;
        profiler_note(profiler, "calls are left out, as Callgrind loses them when %s switches stacks",
                      found.stacks);
    }
    bool has_threads = false;
    FOR_EACH_POINTER (const Execution, execution, dumps->executions)
        has_threads |= execution_count_dumps(execution, TRIGGER_PRECEDES_THREAD) > 0;
    if (found.threads && has_threads && is_scoped(request))
        profiler_note_gap(
            profiler,
            "the counted part may share work with other threads through %s, and Callgrind cannot "
            "say how much they ran meanwhile; use --engine fast",
            found.threads);
}
