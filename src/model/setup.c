#include "model/setup.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

const SettingName setting_names[SETTING_COUNT] = {
    [SETTING_VALGRIND] = {"Valgrind", "valgrind"},
    [SETTING_ENGINE] = {"Engine", "engine"},
    [SETTING_I1] = {"I1 cache", "I1"},
    [SETTING_D1] = {"D1 cache", "D1"},
    [SETTING_LL] = {"LL cache", "LL"},
    [SETTING_HERMETIC] = {"Hermetic", "hermetic"},
    [SETTING_HERMETIC_VERSION] = {"Hermetic version", "hermetic_version"},
    [SETTING_DETERMINISTIC] = {"Deterministic", "deterministic"},
    [SETTING_SEED] = {"Seed", "seed"},
    [SETTING_SCOPE] = {"Counted", "counted"},
    [SETTING_REGISTERS] = {"Register updates", "register_updates"},
};

void setup_add_implied(Setup *setup) {
    const char **values = setup->values;
    if (values[SETTING_HERMETIC] && !values[SETTING_DETERMINISTIC])
        values[SETTING_DETERMINISTIC] = "no";
    if (g_strcmp0(values[SETTING_HERMETIC], "yes") == 0 && !values[SETTING_HERMETIC_VERSION])
        values[SETTING_HERMETIC_VERSION] = "1";
}

bool setup_engine_has(const Setup *setup, EngineTrait trait) {
    /* Files record only the engine's name, so these words are stored data. */
    static const struct {
        const char *name;
        unsigned traits;
    } recorded[] = {{"fast", COUNTS_AS_STOCK}, {"callgrind", INFERS_CALLS}};
    for (size_t i = 0; i < G_N_ELEMENTS(recorded); i++)
        if (g_strcmp0(setup->values[SETTING_ENGINE], recorded[i].name) == 0)
            return recorded[i].traits & trait;
    return false;
}

bool setup_differs(const Setup *one, const Setup *other, Setting setting) {
    return one->values[setting] && other->values[setting] &&
           strcmp(one->values[setting], other->values[setting]) != 0;
}

const char *setup_scope(const Setup *setup) {
    return setup->values[SETTING_SCOPE] ? setup->values[SETTING_SCOPE] : SCOPE_WHOLE;
}

char *setup_describe_cache(uint64_t size, uint64_t associativity, uint64_t line_size) {
    g_autofree char *ways = g_strdup_printf("%" PRIu64 "-way associative", associativity);
    return g_strdup_printf("%" PRIu64 " B, %" PRIu64 " B, %s", size, line_size,
                           associativity == 1 ? "direct-mapped" : ways);
}

static const char *cache_value(const Setup *setup, Setting setting) {
    if (setting == SETTING_ENGINE && setup_engine_has(setup, COUNTS_AS_STOCK))
        return "cachegrind";
    return setup->values[setting] ? setup->values[setting] : "unknown";
}

static char *describe_seed(const Setup *setup) {
    const char *seed = setup->values[SETTING_SEED];
    if (g_strcmp0(setup->values[SETTING_DETERMINISTIC], SETTING_MIXED) == 0 ||
        g_strcmp0(seed, SETTING_MIXED) == 0)
        return g_strdup(SETTING_MIXED);
    return seed ? g_strdup_printf("deterministic with seed %s", seed) : g_strdup("not deterministic");
}

char *setup_seed_conflict(const Setup *old, const Setup *now) {
    g_autofree char *before = describe_seed(old);
    g_autofree char *after = describe_seed(now);
    return strcmp(before, after) != 0 || strcmp(before, SETTING_MIXED) == 0
               ? g_strdup_printf("the old profile was %s and the new one is %s", before, after)
               : NULL;
}

char *setup_cache_conflict(const Setup *old, const Setup *now) {
    for (Setting setting = SETTING_ENGINE; setting <= SETTING_LL; setting++) {
        const char *before = cache_value(old, setting);
        const char *after = cache_value(now, setting);
        if (strcmp(before, after) != 0 || strcmp(before, SETTING_MIXED) == 0)
            return g_strdup_printf("the %s was '%s' and is '%s'",
                                   setting == SETTING_ENGINE ? "simulator" : setting_names[setting].title,
                                   before, after);
    }
    return NULL;
}

Ending ending_of_status(int status) {
    return WIFEXITED(status) ? (Ending){.kind = ENDING_EXIT, .number = WEXITSTATUS(status)}
                             : (Ending){.kind = ENDING_SIGNAL, .number = WTERMSIG(status)};
}

bool ending_is_crash(const Ending *ending) {
    int signal = ending->kind == ENDING_SIGNAL ? ending->number : 0;
    return signal == SIGSEGV || signal == SIGABRT || signal == SIGBUS || signal == SIGILL || signal == SIGFPE;
}

bool ending_note_child(Ending *ending, int signal) {
    bool crash = ending_is_crash(&(Ending){.kind = ENDING_SIGNAL, .number = signal});
    if (crash && !ending->child_signal)
        ending->child_signal = signal;
    return crash;
}

void ending_accept(Ending *ending) {
    ending->accepted =
        ending->kind == ENDING_EXIT && (ending->number || ending->child_signal) && !ending->stopped;
}

bool ending_failed(const Ending *ending) {
    return ending->stopped || ending->kind == ENDING_SIGNAL ||
           (ending->kind == ENDING_EXIT && (ending->number || ending->child_signal) && !ending->accepted);
}

char *ending_describe(const Ending *ending) {
    if (ending->stopped)
        return g_strdup(ending->stopped);
    if (ending->kind != ENDING_SIGNAL && !ending->number && ending->child_signal)
        return g_strdup_printf("had a child that crashed with SIG%s", sigabbrev_np(ending->child_signal));
    if (ending->kind != ENDING_SIGNAL)
        return g_strdup_printf("exited with status %d", ending->number);
    const char *name = sigabbrev_np(ending->number);
    return name ? g_strdup_printf("was killed by SIG%s (signal %d)", name, ending->number)
                : g_strdup_printf("was killed by signal %d", ending->number);
}
