/* cprof's own Valgrind tool: Cachegrind's counts and file format, sooner.
 *
 * While translating:  instrument  cuts a block into segments (segment), which blocks keeps
 *                     lines       finds the source line that each instruction is charged to
 *                     codegen     adds the code that counts a segment's runs or records its addresses
 *                     lanes and shortcuts save time that Valgrind itself would spend
 * While running:      trace       collects the records, and ring carries them to a second thread
 *                     simulator   replays them through the caches (first_level, last_level)
 *                     compiler    turns the tests (probes) of a busy segment into machine code
 * At exit and exec:   blocks      multiplies the runs out into the costs of lines
 *                     profile     writes them
 *
 * This file ties those to the life of the process. There is no C library here: only Valgrind's core, and
 * what kernel and memory add to it. */
#include "engine/deterministic/deterministic.h"
#include "engine/options.h"
#include "engine/profile.h"
#include "engine/simulate/trace.h"
#include "engine/system/linux.h"
#include "engine/system/memory.h"
#include "engine/translate/blocks.h"
#include "engine/translate/codegen.h"
#include "engine/translate/instrument.h"
#include "engine/translate/lines.h"

#include <pub_tool_libcbase.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_libcproc.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_options.h>
#include <pub_tool_vkiscnums.h>

enum { TYPICAL_TRANSLATION_SIZE = 300 };

static UInt parts_written;

static void write_profile(const char *suffix) {
    char *name = VG_(expand_file_name)(OPTION_OUT_FILE, options.out_file);
    char *path = VG_(malloc)("cprof.path", VG_(strlen)(name) + VG_(strlen)(suffix) + 1);
    VG_(sprintf)(path, "%s%s", name, suffix);
    blocks_settle();
    profile_write(path);
    VG_(free)(path);
    VG_(free)(name);
}

/* An exec that succeeds gives no notice, and one that fails must not count anything twice. */
static void write_part(void) {
    char suffix[16];
    VG_(sprintf)(suffix, ".%u", ++parts_written);
    write_profile(suffix);
    lines_zero();
}

/* NOLINTNEXTLINE(readability-non-const-parameter): Valgrind fixes the type. */
static void before_system_call(ThreadId thread, UInt number, UWord *arguments, UInt argument_count) {
    (void)thread, (void)argument_count;
    /* A search of PATH tries many files that do not exist. */
    if (number == __NR_execveat || (number == __NR_execve && !linux_path_is_missing(arguments[0])))
        write_part();
    /* The kernel refuses some namespaces to a process with a second thread. */
    if (number == __NR_unshare || number == __NR_setns)
        trace_stop_thread();
}

/* NOLINTNEXTLINE(readability-non-const-parameter): Valgrind fixes the type. */
static void after_system_call(ThreadId thread, UInt number, UWord *arguments, UInt argument_count,
                              SysRes result) {
    (void)argument_count;
    deterministic_after_system_call(thread, number, arguments, result);
}

/* The child inherits the caches as they are at the fork, but no thread. */
static void before_fork(ThreadId thread) {
    (void)thread;
    trace_stop_thread();
}

static void start_child(ThreadId thread) {
    (void)thread;
    blocks_settle();
    lines_zero();
    parts_written = 0;
}

static void start(void) {
    options_check();
    memory_pad_like_cachegrind();
    lines_init();
    blocks_init();
    if (options.simulate_caches) {
        trace_init();
    } else {
        /* As in Callgrind. Joining blocks is slow, and runs some instructions that the program would skip. */
        VG_(clo_vex_control).guest_chase = False;
    }
    VG_(atfork)(before_fork, NULL, start_child);
    deterministic_start();
}

static IRSB *finish_block(IRSB *block) {
    return deterministic_instrument(codegen_expand(block));
}

static void finish(Int exit_code) {
    (void)exit_code;
    trace_stop_thread();
    write_profile("");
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
    VG_(needs_superblock_discards)(blocks_discard);
    VG_(needs_syscall_wrapper)(before_system_call, after_system_call);
    options_register();
}

VG_DETERMINE_INTERFACE_VERSION(describe_tool)
