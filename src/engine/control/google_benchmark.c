#include "engine/control/google_benchmark.h"

#include "engine/simulate/trace.h"
#include "engine/system/ir.h"
#include "engine/system/text.h"

#include <pub_tool_aspacemgr.h>
#include <pub_tool_guest.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_machine.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_options.h>
#include <pub_tool_threadstate.h>

/* The members of benchmark::State that the engine watches. Their number is kept in a function's traits. */
typedef enum { OTHER, START, FINISH, RESUME, PAUSE, SET_TIME, SKIP } Member;

/* StartKeepRunning calls ResumeTiming and FinishKeepRunning calls PauseTiming, unless a build inlined them.
 */
static const struct {
    const char *start; /* of the symbol, whose end differs between versions */
    Member member;
    uint32_t traits;
} members[] = {
    {"16StartKeepRunningE", START, FUNCTION_STOPS_COUNTING | FUNCTION_STARTS_COUNTING},
    {"12ResumeTimingE", RESUME, FUNCTION_STARTS_COUNTING},
    {"11PauseTimingE", PAUSE, FUNCTION_STOPS_COUNTING},
    {"17FinishKeepRunningE", FINISH, FUNCTION_STOPS_COUNTING},
    {"16SetIterationTimeE", SET_TIME, 0},
    {"13SkipWithErrorE", SKIP, 0},
    {"15SkipWithMessageE", SKIP, 0},
};

/* How benchmark::State starts. Programs inline the code that reads these, so they stay where they are. */
typedef struct {
    uint64_t iterations_left;
    uint64_t batch_leftover; /* what KeepRunningBatch ran beyond `iterations` */
    uint64_t iterations;
} StateStart;

enum { LONG_PASS_SECONDS = 1000000 };

typedef struct {
    const uint64_t *return_slot; /* of its latest call to a member that reads clocks */
    uint64_t return_address;
    bool is_timed;
} Caller;

static Caller *callers; /* by thread */
static uint64_t timed_threads;
static uint64_t library_time;

void google_benchmark_start(void) {
    if (!options.google_benchmark)
        return;
    callers = VG_(calloc)("cprof.callers", VG_N_THREADS, sizeof *callers);
    /* The registers are only sure to be in memory at the start of a block, so no block may run into a member.
     */
    VG_(clo_vex_control).guest_chase = False;
    trace_post(threads_switch_process, false, 0);
}

uint32_t google_benchmark_traits(const char *symbol) {
    const char *member = options.google_benchmark ? text_after(symbol, "_ZN9benchmark5State") : NULL;
    if (!member || VG_(strchr)(symbol, '.'))
        return 0;
    for (size_t i = 0; i < sizeof members / sizeof *members; i++)
        if (text_after(member, members[i].start))
            return members[i].traits | (uint32_t)members[i].member << FUNCTION_MEMBER_SHIFT;
    return 0;
}

static void report(BenchmarkReport record) {
    Int file = VG_(fd_open)(options.google_benchmark, VKI_O_WRONLY | VKI_O_CREAT | VKI_O_APPEND, 0600);
    if (file < 0 || VG_(write)(file, &record, sizeof record) != sizeof record)
        VG_(umsg)("cannot write the profile\n");
    if (file >= 0)
        VG_(close)(file);
}

static void enter_member(uint64_t member, VexGuestArchState *registers) {
    const StateStart *state = (const StateStart *)registers->guest_RDI;
    bool is_long = state->iterations >= options.least_iterations;
    if (member == SKIP) {
        report((BenchmarkReport){.skipped = true});
        return;
    }
    if (member == SET_TIME) {
        double seconds = is_long ? LONG_PASS_SECONDS : 0;
        VG_(memcpy)(registers->guest_YMM0, &seconds, sizeof seconds);
        return;
    }
    Caller *caller = &callers[VG_(get_running_tid)()];
    const uint64_t *slot = (const uint64_t *)registers->guest_RSP;
    timed_threads -= caller->is_timed;
    *caller = (Caller){slot, *slot, member == START || member == RESUME};
    timed_threads += caller->is_timed;
    if (member == START)
        trace_post(threads_set_pass_counts, is_long, 0);
    if (member == FINISH && is_long) {
        library_time += LONG_PASS_SECONDS * UINT64_C(1000000000);
        report((BenchmarkReport){.iterations = state->iterations + state->batch_leftover});
    }
}

void google_benchmark_instrument(IRSB *out, uint32_t traits) {
    Member member = traits >> FUNCTION_MEMBER_SHIFT;
    if (member == OTHER)
        return;
    IRExpr **arguments = mkIRExprVec_2(IRExpr_Const(IRConst_U64(member)), IRExpr_GSPTR());
    IRDirty *call =
        ir_call_on_registers("enter_member", (Addr)enter_member, arguments, 0, sizeof(VexGuestArchState));
    addStmtToIRSB(out, IRStmt_Dirty(call));
}

/* Once the member has returned, the next call from the benchmark overwrites its return address. */
bool google_benchmark_clock(uint64_t *time) {
    ThreadId thread = VG_(get_running_tid)();
    const Caller *caller = callers ? &callers[thread] : NULL;
    *time = library_time;
    return caller && VG_(get_SP)(thread) < (Addr)caller->return_slot &&
           VG_(am_is_valid_for_client)((Addr)caller->return_slot, sizeof(uint64_t), VKI_PROT_READ) &&
           *caller->return_slot == caller->return_address;
}

void google_benchmark_before_fork(void) {
    if (timed_threads > 0)
        report((BenchmarkReport){.forked = true});
}
