#include "run/hermetic.h"

#include "engine/deterministic/findings.h"
#include "run/engines.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Raise this with any change that moves a hermetic run's counts, so that comparisons mention it. */
#define HERMETIC_VERSION "2"

#define STATE_FILE "deterministic"

/* glibc picks memcpy and its kin by the processor's features and cache sizes. These leave it plain x86-64,
 * and keep it from `rep stosb` and `rep movsb`, which count as an instruction for each byte. Other processors
 * and C libraries ignore them. Without the last comma, glibc 2.36 reads on past the list of features. */
#define TUNABLES                                                                                             \
    "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX2,-AVX,-FMA,-FMA4,-BMI1,-BMI2,-LZCNT,-MOVBE,-POPCNT,-SSE4_1,"   \
    "-SSE4_2,-SSSE3,-ERMS,-FSRM,-RTM,-AVX2_Usable,-AVX_Usable,-FMA_Usable,-AVX_Fast_Unaligned_Load,"         \
    ":glibc.cpu.x86_data_cache_size=0x8000:glibc.cpu.x86_shared_cache_size=0x100000"                         \
    ":glibc.cpu.x86_non_temporal_threshold=0xc0000:glibc.cpu.x86_memset_non_temporal_threshold=" NO_SIZE     \
    ":glibc.cpu.x86_rep_stosb_threshold=" NO_SIZE ":glibc.cpu.x86_rep_movsb_threshold=" NO_SIZE
#define NO_SIZE "0xfffffffffffffff"

/* Python would otherwise compile its modules in the first run only. Valgrind would add LD_PRELOAD last, where
 * the loader's scan of it reaches the kernel's random bytes. */
static const char *const variables[] = {
    "PATH=/usr/local/bin:/usr/bin:/bin",
    "LC_ALL=C",
    "LD_PRELOAD=",
    "TZ=UTC0",
    ("GLIBC_TUNABLES=" TUNABLES),
    "OMP_WAIT_POLICY=passive",
    "PYTHONHASHSEED=0",
    "PYTHONDONTWRITEBYTECODE=1",
    "PERL_HASH_SEED=0",
    "PERL_PERTURB_KEYS=0",
    NULL,
};

char **hermetic_environment(void) {
    return g_strdupv((char **)variables);
}

static bool is_beside(const char *folder, const char *name) {
    g_autofree char *path = g_build_filename(folder, "..", name, NULL);
    return access(path, F_OK) == 0;
}

/* A build folder often has bin and lib too, but seldom share. */
static bool is_installed(const char *folder) {
    return g_str_has_suffix(folder, "/bin") && is_beside(folder, "lib") &&
           (is_beside(folder, "share") || is_beside(folder, "pyvenv.cfg"));
}

/* A program's name is on its stack and the C library scans it, so both its length and its letters change the
 * counts. A compiled program is therefore reached through a fixed descriptor, by a name of fixed length.
 * Scripts and installed programs find their files from their name, so they get their folder's real path. */
char *hermetic_name(const char *path, bool compiled, char **pinned) {
    enum { NAME_LENGTH = 64 };
    g_autofree char *given_folder = g_path_get_dirname(path);
    g_autofree char *folder = realpath(given_folder, NULL);
    g_autofree char *name = g_path_get_basename(path);
    *pinned = NULL;
    if (!folder || !compiled || is_installed(folder))
        return g_build_filename(folder ? folder : given_folder, name, NULL);
    g_autofree char *slashes = g_strnfill(NAME_LENGTH - MIN(strlen(name), NAME_LENGTH - 1), '/');
    *pinned = g_steal_pointer(&folder);
    return g_strdup_printf("/proc/self/fd/%d%s%s", PINNED_FD, slashes, name);
}

void hermetic_configure(Valgrind *valgrind, const Request *request, const char *folder) {
    if (!request->hermetic || !(request->engine->abilities & CAN_REPEAT))
        return;
    valgrind_add(valgrind, "--hermetic=yes");
    valgrind_add(valgrind, "--pinned-fd=%d", PINNED_FD);
    if (!request->deterministic)
        return;
    valgrind_add(valgrind, "--deterministic-state=%s/" STATE_FILE, folder);
    valgrind_add(valgrind, "--seed=%" G_GUINT64_FORMAT, request->seed);
    /* The engine decides whose turn it is, and this lock is the cheaper one when nobody competes for it. */
    valgrind_add(valgrind, "--fair-sched=yes");
}

void hermetic_describe(Profiler *profiler, const Request *request) {
    const char **values = profiler->setup.values;
    g_autofree char *seed = request->seed_count > 1 ? g_strdup_printf("1 to %zu", request->seed_count)
                                                    : g_strdup_printf("%" G_GUINT64_FORMAT, request->seed);
    values[SETTING_HERMETIC] = request->hermetic ? "yes" : "no";
    values[SETTING_HERMETIC_VERSION] = request->hermetic ? HERMETIC_VERSION : NULL;
    values[SETTING_DETERMINISTIC] = request->deterministic ? "yes" : "no";
    values[SETTING_SEED] = request->deterministic ? profiler_intern(profiler, seed) : NULL;
}

static const struct {
    OutsideCause cause;
    const char *text;
} outside_causes[] = {
    {OUTSIDE_INPUT, "the program waited for input from outside the run"},
    {OUTSIDE_SIGNAL, "a signal came from outside the run, or stopped a process"},
    {OUTSIDE_CALL, "a thread was blocked in the kernel, as when it opens a named pipe"},
    {OUTSIDE_PROCESS, "a child ran outside the engine's control"},
};

static void note_findings(Profiler *profiler, const Findings *findings) {
    /* Two readings only time a stretch of work; a loop that ends by the clock needs a third. */
    enum { READS_OF_A_TIMED_LOOP = 3 };
    for (size_t i = 0; i < G_N_ELEMENTS(outside_causes); i++)
        if (findings->outside_causes & outside_causes[i].cause)
            profiler_note(profiler,
                          "%s, so real time had a say in the order of events, and the counts may not repeat",
                          outside_causes[i].text);
    if (findings->clock_reads >= READS_OF_A_TIMED_LOOP || findings->expiries)
        profiler_note(
            profiler,
            "the program %s; clocks follow instructions here, so a loop that runs for a fixed time has a "
            "fixed cost and hides a regression",
            findings->clock_reads >= READS_OF_A_TIMED_LOOP ? "read the clock repeatedly"
                                                           : "was computing when a timer or a sleep ran out");
}

void hermetic_add_notes(Profiler *profiler, const Request *request, const char *folder) {
    if (request->hermetic && request->traits.reads_mappings && !(request->engine->abilities & CAN_REPEAT))
        profiler_note(profiler,
                      "the program can read its folder's name in /proc/self/maps, which moves the counts "
                      "a little; --engine fast hides it");
    if (!request->deterministic)
        return;
    if (request->seed_count > 1)
        profiler_note(profiler, "this run had --seed %" G_GUINT64_FORMAT, request->seed);
    g_autofree char *path = g_build_filename(folder, STATE_FILE, NULL);
    FILE *file = fopen(path, "rbe");
    Findings findings;
    if (file && fread(&findings, sizeof findings, 1, file) == 1)
        note_findings(profiler, &findings);
    if (file)
        fclose(file);
}
