#include "run/log.h"

#include "base/each.h"
#include "base/pattern.h"
#include "engine/protocol.h"
#include "regions/requests.h"

#include <string.h>

#define DWARF_FIX "build with -gdwarf-4, or use Valgrind 3.20 or later"
#define USER_FIX "if the program changes its user, run cprof as that user"

/* A line takes the first row that matches. In `text`, %s stands for the pattern's group. */
static const struct {
    LogTopic topic;
    const char *pattern;
    const char *text;
} messages[] = {
    /* Using Valgrind-3.19.0 and LibVEX */
    {LOG_VERSION, "^Using Valgrind-(\\d[^\\s-]*)", "%s"},
    {LOG_PARENT, "^Parent PID: (\\d+)", "%s"},
    {LOG_SIGNAL, "^Process terminating with default action of signal (\\d+)", "%s"},
    {LOG_SETUID, "^Warning: Can't execute setuid/setgid/setcap executable: (.*)", "%s"},
    {LOG_ENTERED, "^(?:" CPROF_REGION_ENTERED "|" LOG_FUNCTION_ENTERED ")(\\d+)", "%s"},
    /* Reading syms from /usr/lib/libasan.so.8.0.0 */
    {LOG_LIMIT, "^Reading syms from .*/lib[at]san\\.so",
     "it was built with a sanitizer that cannot run under Valgrind; build it without -fsanitize"},
    /* Reading syms from /usr/lib/libc.so.6, but not from Valgrind's own callgrind-amd64-linux */
    {LOG_OBJECT, "^Reading syms from (?!.*-linux(?:\\.so)?$)(.*)", "%s"},
    {LOG_DUMPED, "^Start dumping at BB", ""},
    {LOG_ZEROED, "^ *Zeroing costs", ""},
    {LOG_UNSUPPORTED, "unhandled instruction bytes: 0x62",
     "it used an AVX-512 instruction, which Valgrind cannot run; build with -march=x86-64-v3, not "
     "-march=native"},
    {LOG_UNSUPPORTED, "unhandled instruction",
     "it used an instruction that this Valgrind cannot run; build with -march=x86-64-v3, or use a newer "
     "Valgrind"},
    {LOG_LIMIT, "^brk segment overflow",
     "it asked brk or sbrk for more than the 8 MB that Valgrind allows; have it take memory from mmap or "
     "malloc"},
    /* WARNING: unhandled amd64-linux syscall: 434 */
    {LOG_LIMIT, "^WARNING: unhandled \\S+ syscall: (\\d+)",
     "it made system call %s, which this Valgrind does not know and fails with ENOSYS; try a newer Valgrind"},
    /* On x86-64, Valgrind puts the main stack below 0x1FFF000000. */
    {LOG_LIMIT,
     "^Stack overflow in thread #1:|^ *Access not within mapped region at address 0x1F[B-F]\\w{7}$",
     "its stack probably overflowed, and under Valgrind only cprof's own 'ulimit -s' sets the size, up to 1 "
     "GB"},
    {LOG_HINT, "unhandled dwarf2 abbrev form code",
     "this Valgrind cannot read all of its DWARF 5 debug information; " DWARF_FIX},
    {LOG_FAILURE, "debuginfo reader: Possibly corrupted",
     "Valgrind cannot read the debug information, which may be DWARF 5 from clang; " DWARF_FIX},
    {LOG_FAILURE, "(?:Valgrind's memory management:|The engine is) out of memory",
     "Valgrind ran out of memory, as it needs more than the program alone; raise 'ulimit -v' if that is set, "
     "or profile a smaller input"},
    {LOG_FAILURE, "^The engine's records passed (\\d+ MiB)",
     "its records take more than the %s that the fast engine allows; give it less work, or, if the run "
     "recorded stacks, use --inclusive, which needs none"},
    {LOG_FAILURE, "cannot write the profile", "the fast engine could not write its profile; " USER_FIX},
    {LOG_FAILURE, "Use --max-threads",
     "the program has more threads than Valgrind expects; add --valgrind-arg=--max-threads=N"},
    /* Error: can not open cache simulation output file */
    {LOG_FAILURE, "(?i)^(?:error: )?can(?:'t|not| not) (?:open|create) .*(?:output|cache simulation|dump)",
     "Valgrind could not open the file for its profile; " USER_FIX},
    /* Callgrind: threads.c:247 (vgCallgrind_post_signal): Assertion 'sigNum == ...' failed. */
    {LOG_FAILURE, "^Callgrind: (.*Assertion.*)",
     "Callgrind lost track of the calls, as it does when a signal handler changes stacks; use --engine fast "
     "or cachegrind. It said: %s"},
    /* valgrind: Unknown option: --x */
    {LOG_FAILURE, "^valgrind: (?:Unknown|Bad) option: (.*)",
     "Valgrind does not accept %s; 'valgrind --help' lists what --valgrind-arg can pass"},
    /* valgrind: failed to start tool 'callgrind' for platform 'amd64-linux': No such file or directory */
    {LOG_FAILURE, "^valgrind: failed to start tool ('.*' for platform '.*')",
     "Valgrind cannot find its tool %s; unset VALGRIND_LIB if that is set, or install Valgrind again"},
    /* valgrind: m_mallocfree.c:305 (get_bszB_as_is): Assertion 'bszB_lo == bszB_hi' failed. */
    {LOG_FAILURE, "^valgrind: (m_mallocfree.*Assertion.*)",
     "Valgrind's own memory was overwritten, probably by a stray write of the program's, which "
     "'valgrind --tool=memcheck' can find. It said: %s"},
    /* vex: the `impossible' happened: */
    {LOG_FAILURE, "^(?:valgrind|[cC]a(?:ll|che)grind|vex): +(?!Unrecognised|Use --help|$)(.*)",
     "Valgrind itself failed; try another --engine or a newer Valgrind. It said: %s"},
};

GArray *log_read(Input *input, GStringChunk *texts) {
    /* "==4711== ", "--4711-- ", "**4711** " or "==00:00:00:00.014 4711== " */
    Pattern *prefix = pattern_constant("^([=*-]{2})[\\d:. ]+\\1 ");
    GArray *log = g_array_new(false, false, sizeof(LogMessage));
    for (const char *line; input && (line = input_line(input, NULL));) {
        if (pattern_match(prefix, line))
            line += pattern_end(prefix, 0);
        size_t i = 0;
        while (i < G_N_ELEMENTS(messages) && !pattern_match(pattern_constant(messages[i].pattern), line))
            i++;
        if (i == G_N_ELEMENTS(messages))
            continue;
        g_autoptr(GString) text = g_string_new(messages[i].text);
        g_autofree char *group =
            strstr(text->str, "%s") ? pattern_dup(pattern_constant(messages[i].pattern), 1) : NULL;
        if (group)
            g_string_replace(text, "%s", group, 1);
        LogMessage message = {messages[i].topic, g_string_chunk_insert_const(texts, text->str)};
        g_array_append_val(log, message);
    }
    return log;
}

const char *log_find(const GArray *log, LogTopic topic) {
    FOR_EACH (const LogMessage, message, log)
        if (message->topic == topic)
            return message->text;
    return NULL;
}
