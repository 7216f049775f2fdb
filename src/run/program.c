#include "run/program.h"

#include "base/error.h"
#include "base/pattern.h"
#include "base/text.h"
#include "regions/requests.h"
#include "run/hermetic.h"
#include "symbols/object_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char **environment(const Request *request) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (unsigned i = 0; i < request->inherited->len; i++)
        g_strv_builder_add(builder, request->inherited->pdata[i]);
    g_auto(GStrv) inherited = request->inherited->len ? g_strv_builder_end(builder) : g_get_environ();
    char **env = request->hermetic ? hermetic_environment() : g_strdupv(inherited);
    for (unsigned i = 0; i < request->env->len; i++) {
        g_auto(GStrv) parts = g_strsplit(request->env->pdata[i], "=", 2);
        const char *value = parts[1] ? parts[1] : g_environ_getenv(inherited, parts[0]);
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

/* Of the C library, of Go's, and of Java's launcher. */
static const char *const process_functions[] = {"fork",
                                                "vfork",
                                                "_Fork",
                                                "forkpty",
                                                "clone",
                                                "daemon",
                                                "execl",
                                                "execle",
                                                "execlp",
                                                "execv",
                                                "execve",
                                                "execveat",
                                                "execvp",
                                                "execvpe",
                                                "fexecve",
                                                "posix_spawn",
                                                "posix_spawnp",
                                                "pidfd_spawn",
                                                "pidfd_spawnp",
                                                "system",
                                                "popen",
                                                "wordexp",
                                                "syscall.forkExec",
                                                "syscall.Exec",
                                                "JLI_Launch",
                                                NULL};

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

/* x86-64 code that loads the stack pointer, as "mov %rsi,%rsp" and "mov 0x8(%rdi),%rsp" do, and soon ends in
 * a jump such as "jmp *%rax", with no call or return between them. */
static bool has_jump_between_stacks(const char *path) {
    Pattern *code = pattern_constant("(?s)\\x48(?:\\x89[\\xf4\\xfc]|\\x8b[\\x20-\\x23\\x26\\x27]|"
                                     "\\x8b[\\x60-\\x63\\x66\\x67].)[^\\xc3\\xe8]{0,64}\\xff[\\xe0-\\xe7]");
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    return file &&
           pattern_match_bytes(code, g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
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
    traits.jumps_between_stacks = has_jump_between_stacks(path);
    for (; *imports; imports++) {
        traits.starts_processes |= g_strv_contains(process_functions, *imports);
        traits.jumps_between_stacks |= strcmp(*imports, "jump_fcontext") == 0;
        traits.reads_mappings |= strcmp(*imports, "pthread_getattr_np") == 0;
    }
    return traits;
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
        program->name = hermetic_name(path, g_str_has_prefix(head, "\177ELF"), &program->pinned);
    else if (*name == '-' || request->folder)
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
