#include "run/cargo.h"

#include "base/error.h"
#include "base/pattern.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool cargo_project_exists(void) {
    g_autofree char *folder = g_get_current_dir();
    for (char *slash = folder + strlen(folder); slash; slash = strrchr(folder, '/')) {
        *slash = '\0';
        g_autofree char *manifest = g_strconcat(folder, "/Cargo.toml", NULL);
        if (g_file_test(manifest, G_FILE_TEST_IS_REGULAR))
            return true;
    }
    return false;
}

bool cargo_is_needed(const CargoTarget *target) {
    return target->example || target->bench || target->test || target->package || target->profile ||
           target->features->len;
}

/* Each line of the runner's is one of these, and then a value with C's escapes. */
#define FOLDER_LINE "cprof-folder "
#define WORD_LINE "cprof-word "
#define VARIABLE_LINE "cprof-variable "

static void print_lines(const char *start, char *const *values) {
    for (; *values; values++) {
        g_autofree char *escaped = g_strescape(*values, NULL);
        printf("%s\"%s\"\n", start, escaped);
    }
}

int cargo_runner_main(char **argv) {
    g_autofree char *folder = g_get_current_dir();
    print_lines(FOLDER_LINE, (char *[]){folder, NULL});
    print_lines(WORD_LINE, argv);
    print_lines(VARIABLE_LINE, environ);
    return fflush(stdout) != 0;
}

static char *value_of(const char *line, const char *start, GStringChunk *strings) {
    if (!g_str_has_prefix(line, start) || strlen(line) < strlen(start) + 2)
        return NULL;
    g_autofree char *escaped = g_strndup(line + strlen(start) + 1, strlen(line) - strlen(start) - 2);
    g_autofree char *value = g_strcompress(escaped);
    return g_string_chunk_insert(strings, value);
}

/* Such as "x86_64-unknown-linux-gnu", or NULL. */
static char *host_triple(const char *cargo) {
    Helper helper;
    if (!helper_start(&helper, (const char *[]){cargo, "-vV", NULL}, NULL, NULL, ERRORS_DROPPED, NULL))
        return NULL;
    char *triple = NULL;
    for (const char *line; (line = input_line(helper.output, NULL));)
        if (!triple && g_str_has_prefix(line, "host: "))
            triple = g_strdup(line + strlen("host: "));
    helper_finish(&helper);
    return triple;
}

#define ADD(...) g_ptr_array_add(command, g_strdup_printf(__VA_ARGS__))

static GPtrArray *cargo_command(const CargoTarget *target) {
    GPtrArray *command = g_ptr_array_new_with_free_func(g_free);
    ADD("%s", g_getenv("CARGO") ? g_getenv("CARGO") : "cargo");
    const char *verb = target->bench ? "bench" : target->test ? "test" : "run";
    ADD("%s", verb);
    const char *profile = target->profile                 ? target->profile
                          : target->release               ? "release"
                          : target->bench || target->test ? verb
                                                          : "dev";
    const char *const options[][2] = {{"bin", target->bin},         {"example", target->example},
                                      {"bench", target->bench},     {"test", target->test},
                                      {"package", target->package}, {"profile", profile}};
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        if (options[i][1])
            ADD("--%s=%s", options[i][0], options[i][1]);
    for (unsigned i = 0; i < target->features->len; i++)
        ADD("--features=%s", (const char *)target->features->pdata[i]);
    ADD("--config=profile.%s.debug=true", profile);
    ADD("--config=profile.%s.strip=false", profile);

    /* The host's setting overrides a runner of the user's, and the other serves a project that names a
     * target. */
    g_autofree char *path = g_file_read_link("/proc/self/exe", NULL);
    g_autoptr(GString) self = g_string_new(path);
    g_string_replace(self, "\\", "\\\\", 0);
    g_string_replace(self, "\"", "\\\"", 0);
    g_autofree char *host = host_triple(command->pdata[0]);
    for (const char *const *key = (const char *[]){"cfg(all())", host, NULL}; *key; key++)
        ADD("--config=target.\"%s\".runner=[\"%s\", \"" CARGO_RUNNER_OPTION "\"]", *key, self->str);
    g_ptr_array_add(command, NULL);
    return command;
}

/* Relative where it can be, since reports that are shared are labelled with it. */
static char *from_here(char *path) {
    g_autofree char *folder = g_get_current_dir();
    bool below = g_str_has_prefix(path, folder) && path[strlen(folder)] == '/';
    return below ? path + strlen(folder) + 1 : path;
}

/* A hermetic run gets only the project's own [env], since Cargo's variables hold this machine's paths. */
static void take_variable(Request *request, char *variable, Pattern *cargos_own) {
    g_ptr_array_add(request->inherited, variable);
    if (!pattern_match(cargos_own, variable) && !g_strv_contains((const char *const *)environ, variable))
        g_ptr_array_insert(request->env, 0, variable);
}

bool cargo_build(const CargoTarget *target, Request *request, GPtrArray *words, GStringChunk *strings,
                 GError **error) {
    if (!!target->bin + !!target->example + !!target->bench + !!target->test > 1)
        return REFUSE(error,
                      "--bin, --example, --bench and --test each choose the program; give one of them");
    if (target->release && target->profile)
        return REFUSE(error, "--release and --profile each choose Cargo's profile; give one of them");
    g_autoptr(GPtrArray) command = cargo_command(target);
    Helper helper;
    if (!helper_start(&helper, (const char *const *)command->pdata, NULL, NULL, ERRORS_SHOWN, error))
        return false;
    /* "CARGO_MANIFEST_DIR=/home/me/app" or "PATH=/home/me/.cargo/bin:/usr/bin" */
    Pattern *cargos_own =
        pattern_constant("^(?:CARGO|RUSTUP_|RUST_RECURSION_|SSL_CERT_|(?:OUT_DIR|PATH|LD_LIBRARY_PATH)=)");
    unsigned programs = 0;
    int word_count = 0;
    for (const char *line; (line = input_line(helper.output, NULL));) {
        char *folder = value_of(line, FOLDER_LINE, strings);
        char *word = value_of(line, WORD_LINE, strings);
        char *variable = value_of(line, VARIABLE_LINE, strings);
        programs += folder != NULL;
        /* Tests and benchmarks run in their package's folder. */
        if (folder && (target->bench || target->test))
            request->folder = folder;
        if (word && word_count == 0)
            word = from_here(word);
        if (word)
            g_ptr_array_insert(words, word_count++, word);
        if (variable)
            take_variable(request, variable, cargos_own);
    }
    if (!helper_finish(&helper))
        return REFUSE(error,
                      "cargo build failed or found no single program, so there is nothing to profile; among "
                      "several, choose with --bin NAME or --package NAME");
    if (programs > 1)
        return REFUSE(error, "Cargo has %u targets of that name; choose one, with --package if need be",
                      programs);
    return word_count ||
           REFUSE(error, "Cargo did not say what it would run; if the project has a runner for its "
                         "target, name the program by its path");
}
