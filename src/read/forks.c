#include "read/forks.h"

#include "base/pattern.h"
#include "read/number.h"

#include <string.h>

/* A name of the C library's may also be spelled as __libc_fork, __GI__Fork or fork@@GLIBC_2.2.5. */
unsigned forks_signs_of(const char *function) {
    static const char *const prefixes[] = {"GI_", "libc_"};
    static const struct {
        const char *name;
        ForkSign sign;
    } names[] = {{"fork", SIGN_FORK},          {"Fork", SIGN_FORK},
                 {"vfork", SIGN_FORK},         {"spawni_child", SIGN_FORK},
                 {"clone", SIGN_CLONE},        {"syscall", SIGN_SYSCALL},
                 {"wait4", SIGN_WAIT},         {"waitpid", SIGN_WAIT},
                 {"waitid", SIGN_WAIT},        {"pthread_create", SIGN_THREAD},
                 {"runtime.newm", SIGN_THREAD}};
    if (!function || starts_with(function, "0x"))
        return SIGN_STOCK;
    function += strspn(function, "_");
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (starts_with(function, prefixes[i]))
            function += strlen(prefixes[i]) + strspn(function + strlen(prefixes[i]), "_");
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (starts_with(function, names[i].name) && strchr("@", function[strlen(names[i].name)]))
            return SIGN_STOCK | SIGN_NAMED | names[i].sign;
    return SIGN_STOCK | SIGN_NAMED;
}

/* Whether x86-64 code loads the number of fork or vfork for a system call, as in "mov $57,%eax; syscall" or,
 * for syscall(2), "mov $57,%edi; xor %eax,%eax; call". Those of clone and clone3 count without threads. */
static bool has_bare_fork(GMappedFile *program, unsigned signs) {
    const char *number = signs & SIGN_THREAD ? "[\\x39\\x3a]\\0" : "(?:[\\x38-\\x3a]\\0|\\xb3\\x01)";
    g_autoptr(GString) code = g_string_new(NULL);
    g_string_printf(code, "(?s)(?:\\xb8|\\xc7\\xc0)%s\\0\\0.{0,24}\\x0f\\x05", number);
    if (signs & SIGN_SYSCALL)
        g_string_append_printf(code,
                               "|\\xbf%s\\0\\0(?:\\x31\\xc0|\\xb8\\0{4}).{0,8}[\\xe8\\xe9\\xff]|"
                               "\\x31\\xc0[^\\xe8\\xe9]{0,8}\\xbf%s\\0\\0.{0,8}[\\xe8\\xe9\\xff]",
                               number, number);
    g_autoptr(Pattern) pattern = pattern_fixed(code->str);
    return g_mapped_file_get_length(program) &&
           pattern_match_bytes(pattern, g_mapped_file_get_contents(program),
                               g_mapped_file_get_length(program));
}

/* The files of one command. A process may have several, for its threads and its dumps. */
typedef struct {
    unsigned signs;
    const Summand *first;
    GHashTable *processes; /* from each one's number, or else its file's path, to its Process */
} Runs;

typedef struct {
    const char *path;
    uint64_t total;
} Process;

static void runs_free(void *runs) {
    g_hash_table_unref(((Runs *)runs)->processes);
    g_free(runs);
}

/* Parent and child run different parts of the C library's fork, so equal totals are those of a repeated run.
 * After a bare system call they can be equal. */
static bool may_have_forked(const Runs *runs, bool totals_differ) {
    unsigned signs = runs->signs;
    g_autofree char *name = description_program(&runs->first->description);
    g_autofree char *path = g_find_program_in_path(name);
    g_autoptr(GMappedFile) program =
        path && g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new(path, false, NULL) : NULL;
    bool likely =
        signs & SIGN_FORK || !(signs & SIGN_NAMED) || (signs & SIGN_SYSCALL && signs & SIGN_WAIT) ||
        (!(signs & SIGN_THREAD) && signs & (program ? SIGN_CLONE : SIGN_CLONE | SIGN_SYSCALL | SIGN_WAIT));
    return (likely && totals_differ) || (!(signs & SIGN_FORK) && program && has_bare_fork(program, signs));
}

static void check_runs(G_GNUC_UNUSED void *command, void *value, void *sum) {
    const Runs *runs = value;
    g_autoptr(GList) processes = g_hash_table_get_values(runs->processes);
    const Process *one = processes->data, *other = NULL;
    for (const GList *link = processes->next; link && (!other || other->total == one->total);
         link = link->next)
        other = link->data;
    if (other && may_have_forked(runs, other->total != one->total))
        profiler_note_gap((Profiler *)sum,
                          "%s and %s may be a parent and its forked child, whose file repeats the parent's "
                          "counts; record the program with cprof, which counts each process once",
                          one->path, other->path);
}

void forks_check_sum(Profiler *sum, const GArray *summands) {
    g_autoptr(GHashTable) by_command = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, runs_free);
    FOR_EACH (const Summand, file, summands) {
        const Description *description = &file->description;
        if (!description->command || !description->signs || description->format || description->forks_apart)
            continue;
        Runs *runs = g_hash_table_lookup(by_command, description->command);
        if (!runs) {
            runs = g_new(Runs, 1);
            *runs = (Runs){0, file, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
            g_hash_table_insert(by_command, (char *)description->command, runs);
        }
        runs->signs |= description->signs;
        char *key = description->process ? g_strdup_printf("%u", description->process) : g_strdup(file->path);
        const Process *known = g_hash_table_lookup(runs->processes, key);
        Process process = {file->path, (uint64_t)file->total + (known ? known->total : 0)};
        g_hash_table_insert(runs->processes, key, g_memdup2(&process, sizeof process));
    }
    g_hash_table_foreach(by_command, check_runs, sum);
}
