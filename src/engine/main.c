/* cprof's own Valgrind tool: the counts of Callgrind or of Cachegrind, sooner. CONTRIBUTING.md explains it.
 *
 *     translate       cuts the program's blocks into segments, and adds the code that counts them
 *     assemble        turns those blocks into machine code, in place of VEX where it can
 *     simulate        replays a trace of those through the caches and the branch predictors
 *     count           follows calls, threads and regions, and keeps the counts of each context
 *     control         says when to count: client requests, cprof's switch, and Google Benchmark's loops
 *     heap            watches the program's allocators, and keeps its live blocks
 *     data            knows which global, heap site, stack or mapping each address belongs to
 *     deterministic   fixes randomness, clocks and the order of threads
 *     system          memory, Linux's services, and the private parts of Valgrind that the engine uses
 *
 * This file ties those to the life of the process, options.c reads the command line, and dump.c writes the
 * counts in the format of protocol.h. There is no C library here, only Valgrind's core. */
#include "engine/control/google_benchmark.h"
#include "engine/control/requests.h"
#include "engine/control/switch.h"
#include "engine/count/calls.h"
#include "engine/count/known_calls.h"
#include "engine/data/data.h"
#include "engine/data/mappings.h"
#include "engine/deterministic/deterministic.h"
#include "engine/dump.h"
#include "engine/heap/watch.h"
#include "engine/options.h"
#include "engine/simulate/trace.h"
#include "engine/system/linux.h"
#include "engine/system/memory.h"
#include "engine/translate/codegen.h"
#include "engine/translate/faults.h"
#include "engine/translate/functions.h"
#include "engine/translate/instrument.h"

#include <pub_tool_libcproc.h>
#include <pub_tool_machine.h>
#include <pub_tool_options.h>
#include <pub_tool_threadstate.h>
#include <pub_tool_vkiscnums.h>

enum { TYPICAL_TRANSLATION_SIZE = 300 };

static ThreadId current_thread;
static bool dumped_for_exec;

static void switch_thread(ThreadId thread) {
    if (thread != current_thread)
        trace_post(threads_run, current_thread = thread, 0);
}

static void start_running(ThreadId thread, ULong blocks_run) {
    (void)blocks_run;
    switch_thread(thread);
    switch_poll();
    trace_start_running(thread);
}

static void stop_running(ThreadId thread, ULong blocks_run) {
    (void)blocks_run;
    trace_stop_running(thread);
}

static void create_thread(ThreadId parent, ThreadId child) {
    (void)parent;
    watch_create_thread(child);
    trace_post(threads_create, child, 0);
}

static void end_thread(ThreadId thread) {
    trace_post(threads_end, thread, 0);
    if (thread == current_thread)
        current_thread = VG_INVALID_THREADID;
}

static void enter_handler(ThreadId thread, Int signal, Bool on_own_stack) {
    (void)signal, (void)on_own_stack;
    switch_thread(thread);
    watch_enter_handler(thread);
    trace_post(threads_enter_handler, VG_(get_IP)(thread), VG_(get_SP)(thread));
}

static void leave_handler(ThreadId thread, Int signal) {
    (void)signal;
    switch_thread(thread);
    watch_leave_handler(thread);
    trace_post(calls_leave_handler, VG_(get_IP)(thread), VG_(get_SP)(thread));
}

static void write_dump(DumpEnd end) {
    trace_flush();
    dump_write(end);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): Valgrind fixes the type. */
static void before_system_call(ThreadId thread, UInt number, UWord *arguments, UInt argument_count) {
    (void)thread, (void)argument_count;
    /* An exec that succeeds gives no notice. A search of PATH tries many files that do not exist. */
    dumped_for_exec =
        number == __NR_execveat || (number == __NR_execve && !linux_path_is_missing(arguments[0]));
    if (dumped_for_exec)
        write_dump(DUMP_AT_EXEC);
    if (number == __NR_exit_group && !options.simulates)
        calls_drop_last_segment();
    /* The kernel refuses some namespaces to a process with a second thread. */
    if (number == __NR_unshare || number == __NR_setns)
        trace_stop_thread();
}

/* NOLINTNEXTLINE(readability-non-const-parameter): Valgrind fixes the type. */
static void after_system_call(ThreadId thread, UInt number, UWord *arguments, UInt argument_count,
                              SysRes result) {
    (void)argument_count;
    /* The exec failed, so the dump must not end as if another program had taken over. */
    if (dumped_for_exec)
        write_dump(DUMP_AT_REQUEST);
    dumped_for_exec = false;
    if (number == __NR_rt_sigaction && !sr_isError(result))
        faults_note_handler(arguments[0], (const void *)arguments[1]);
    if (options.heap)
        watch_system_call(thread, number, arguments, result);
    if (options.data)
        mappings_after_system_call(thread, number, arguments, result);
    deterministic_after_system_call(thread, number, arguments, result);
}

/* The child inherits the caches as they are at the fork, but not the replay thread. */
static void before_fork(ThreadId thread) {
    switch_thread(thread);
    google_benchmark_before_fork();
    trace_stop_thread();
}

static void start_child(ThreadId thread) {
    (void)thread;
    threads_forget_others();
    dump_discard();
    data_start_child();
    dump_open();
}

static void start(void) {
    options_settle();
    memory_pad_like_cachegrind();
    functions_init();
    threads_init(VG_N_THREADS);
    known_calls_init();
    if (options.simulates) {
        trace_init(options.data ? &data_line_use : NULL);
    } else {
        /* As in Callgrind. Joining blocks is slow, and runs some instructions that the program would skip. */
        VG_(clo_vex_control).guest_chase = False;
        faults_delay_registers();
    }
    dump_open();
    switch_init();
    if (options.data)
        mappings_init();
    VG_(atfork)(before_fork, NULL, start_child);
    google_benchmark_start();
    deterministic_start();
}

static IRSB *finish_block(IRSB *block) {
    return deterministic_instrument(codegen_expand(block));
}

static void finish(Int exit_code) {
    (void)exit_code;
    trace_stop_thread();
    dump_write(DUMP_AT_EXIT);
    deterministic_finish();
}

static void describe_tool(void) {
    VG_(details_name)("cprof");
    VG_(details_version)(NULL);
    VG_(details_description)("a fast instruction and cache profiler");
    VG_(details_copyright_author)("Part of cprof. Linked with Valgrind's core, which is under the GNU GPL.");
    VG_(details_bug_reports_to)("cprof's maintainers");
    VG_(details_avg_translation_sizeB)(TYPICAL_TRANSLATION_SIZE);

    /* As in Cachegrind: the setting decides which loads the optimiser drops before they are counted. */
    VG_(clo_vex_control).iropt_register_updates_default = VexRegUpdSpAtMemAccess;
    VG_(clo_px_file_backed) = VexRegUpdSpAtMemAccess;

    VG_(basic_tool_funcs)(start, instrument_block, finish);
    VG_(needs_final_IR_tidy_pass)(finish_block);
    VG_(needs_client_requests)(requests_handle);
    VG_(track_start_client_code)(start_running);
    VG_(track_stop_client_code)(stop_running);
    VG_(track_pre_thread_ll_create)(create_thread);
    VG_(track_pre_thread_ll_exit)(end_thread);
    VG_(track_pre_deliver_signal)(enter_handler);
    VG_(track_post_deliver_signal)(leave_handler);
    VG_(needs_syscall_wrapper)(before_system_call, after_system_call);
    options_register();
}

VG_DETERMINE_INTERFACE_VERSION(describe_tool)
