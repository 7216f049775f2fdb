#include "run/program.h"

#include "base/error.h"
#include "base/text.h"
#include "regions/requests.h"
#include "symbols/object_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* glibc picks memcpy and its kin by the processor's features and cache sizes. These leave it plain x86-64.
 * Other processors and C libraries ignore them. Without the last comma, glibc 2.36 reads on past the list. */
#define TUNABLES                                                                                             \
    "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX2,-AVX,-FMA,-FMA4,-BMI1,-BMI2,-LZCNT,-MOVBE,-POPCNT,-SSE4_1,"   \
    "-SSE4_2,-SSSE3,-ERMS,-FSRM,-RTM,-AVX2_Usable,-AVX_Usable,-FMA_Usable,-AVX_Fast_Unaligned_Load,"         \
    ":glibc.cpu.x86_data_cache_size=0x8000:glibc.cpu.x86_shared_cache_size=0x100000"                         \
    ":glibc.cpu.x86_non_temporal_threshold=0xc0000"

/* Python would otherwise compile its modules in the first run only. Valgrind would add LD_PRELOAD last, where
 * the loader's scan of it reaches the kernel's random bytes. */
static const char *const hermetic_env[] = {
    "PATH=/usr/local/bin:/usr/bin:/bin",
    "LC_ALL=C",
    "LD_PRELOAD=",
    "TZ=UTC0",
    ("GLIBC_TUNABLES=" TUNABLES),
    "PYTHONHASHSEED=0",
    "PYTHONDONTWRITEBYTECODE=1",
    "PERL_HASH_SEED=0",
    "PERL_PERTURB_KEYS=0",
    NULL,
};

static char **environment(const Request *request) {
    char **env = request->hermetic ? g_strdupv((char **)hermetic_env) : g_get_environ();
    for (unsigned i = 0; i < request->env->len; i++) {
        g_auto(GStrv) parts = g_strsplit(request->env->pdata[i], "=", 2);
        const char *value = parts[1] ? parts[1] : g_getenv(parts[0]);
        if (value)
            env = g_environ_setenv(env, parts[0], value, true);
    }
    if (request->hermetic)
        qsort(env, g_strv_length(env), sizeof *env, text_compare_pointed);
    env = g_environ_unsetenv(g_environ_unsetenv(env, "CPROF_REGIONS_DIR"), "CPROF_REGION");
    g_autoptr(GString) regions = g_string_new(NULL);
    for (unsigned i = 0; i < request->regions->len; i++)
        g_string_append(i ? g_string_append_c(regions, CPROF_REGION_SEPARATOR) : regions,
                        request->regions->pdata[i]);
    if (!regions->len)
        g_string_append_c(regions, CPROF_REGION_SEPARATOR);
    return request_follows_regions(request) ? g_environ_setenv(env, "CPROF_REGION", regions->str, true) : env;
}

static char *locate(const char *name, GError **error) {
    if (strchr(name, '/'))
        return g_strdup(name);
    char *path = *name ? g_find_program_in_path(name) : NULL;
    if (!path && g_file_test(name, G_FILE_TEST_IS_REGULAR))
        (void)REFUSE(error, "there is no program '%s' on PATH; for the file in this folder, write ./%s", name,
                     name);
    else if (!path)
        (void)REFUSE(error, "there is no program '%s' on PATH", name);
    return path;
}

/* `head` gets the file's first bytes. */
static bool check(const char *path, bool native, char *head, size_t size, GError **error) {
    struct stat status;
    if (stat(path, &status) != 0)
        return REFUSE(error, "cannot run %s: %s", path, g_strerror(errno));
    if (!S_ISREG(status.st_mode))
        return REFUSE(error, "cannot run %s: it is %s", path,
                      S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
    if (access(path, X_OK) != 0)
        return REFUSE(error, "cannot run %s: it is not executable; try chmod +x", path);
    if (!native && status.st_mode & (S_ISUID | S_ISGID))
        return FAIL(error, CPROF_ERROR_MEASUREMENT,
                    "Valgrind cannot run %s, which is setuid or setgid; profile a copy", path);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return native || REFUSE(error, "cannot read %s, as Valgrind must: %s", path, g_strerror(errno));
    ssize_t length = read(fd, head, size - 1);
    close(fd);
    if (g_str_has_prefix(head, "#!")) {
        const char *start = head + 2 + strspn(head + 2, " \t");
        g_autofree char *interpreter = g_strndup(start, strcspn(start, " \t\n"));
        if (access(interpreter, X_OK) != 0)
            return REFUSE(error, "cannot run %s: its interpreter %s is missing", path, interpreter);
    } else if (!native && !g_str_has_prefix(head, "\177ELF") && (ssize_t)strlen(head) < length) {
        return REFUSE(error, "cannot run %s: it is neither a Linux program nor a script", path);
    }
    return true;
}

static const char *const process_functions[] = {
    "fork",         "vfork",       "_Fork",        "forkpty",  "clone",  "daemon",  "execl",   "execle",
    "execlp",       "execv",       "execve",       "execveat", "execvp", "execvpe", "fexecve", "posix_spawn",
    "posix_spawnp", "pidfd_spawn", "pidfd_spawnp", "system",   "popen",  "wordexp", NULL};

unsigned program_requests(const char *path) {
    static const struct {
        uint32_t code;
        ClientRequest kind;
    } requests[] = {{0x43540001, REQUEST_CALLGRIND_ZERO},
                    {0x43540002, REQUEST_CALLGRIND_TOGGLE},
                    {0x43540005, REQUEST_CALLGRIND_STOP},
                    {0x43470001, REQUEST_CACHEGRIND_STOP}};
    /* The code is stored in the request's arguments shortly before these two rotations of %rdi. */
    static const char marker[] = "\x48\xc1\xc7\x03\x48\xc1\xc7\x0d";
    enum { REACH = 160 };
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    const char *start = file ? g_mapped_file_get_contents(file) : NULL;
    const char *end = start ? start + g_mapped_file_get_length(file) : NULL;
    unsigned found = 0;
    for (const char *at = start; at && (at = memmem(at, (size_t)(end - at), marker, strlen(marker))); at++) {
        size_t reach = MIN((size_t)(at - start), REACH);
        for (size_t i = 0; i < G_N_ELEMENTS(requests); i++)
            if (memmem(at - reach, reach, &requests[i].code, sizeof requests[i].code))
                found |= requests[i].kind;
    }
    return found;
}

ProgramTraits program_traits(const char *name) {
    g_autofree char *path = locate(name, NULL);
    if (!path || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return (ProgramTraits){0};
    g_autoptr(ObjectFile) object = object_file_open(path, NULL);
    if (!object)
        return (ProgramTraits){.starts_processes = true};
    const char *const *imports = object_file_imports(object);
    /* A stripped static program shows nothing of what it does. */
    ProgramTraits traits = {.is_32_bit = object_file_class(object) == ELFCLASS32,
                            .starts_processes = !*imports && object_file_is_static(object)};
    traits.requests = program_requests(path);
    for (; *imports && !traits.starts_processes; imports++)
        traits.starts_processes = g_strv_contains(process_functions, *imports);
    return traits;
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
static void name_hermetically(Program *program, const char *path, bool compiled) {
    enum { NAME_LENGTH = 64 };
    g_autofree char *given_folder = g_path_get_dirname(path);
    g_autofree char *folder = realpath(given_folder, NULL);

    g_autofree char *name = g_path_get_basename(path);

    if (!folder || !compiled || is_installed(folder)) {
        program->name = g_build_filename(folder ? folder : given_folder, name, NULL);
        return;
    }
    g_autofree char *slashes = g_strnfill(NAME_LENGTH - MIN(strlen(name), NAME_LENGTH - 1), '/');
    program->name = g_strdup_printf("/proc/self/fd/%d%s%s", PINNED_FD, slashes, name);
    program->pinned = g_steal_pointer(&folder);
}

bool program_init(Program *program, const Request *request, GError **error) {
    *program = (Program){0};
    const char *name = request->argv[0];
    g_autofree char *path = locate(name, error);
    char head[256] = {0};
    if (!path || !check(path, !request->engine, head, sizeof head, error))
        return false;
    program->env = environment(request);
    bool same_path =
        g_getenv("PATH") && g_strcmp0(g_getenv("PATH"), g_environ_getenv(program->env, "PATH")) == 0;
    if (request->hermetic)
        name_hermetically(program, path, g_str_has_prefix(head, "\177ELF"));
    else if (*name == '-')
        program->name = g_canonicalize_filename(path, NULL);
    else
        program->name = g_strdup(same_path ? name : path);
    return true;
}

void program_clear(Program *program) {
    g_free(program->name);
    g_free(program->pinned);
    g_strfreev(program->env);
}
