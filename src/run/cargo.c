#include "run/cargo.h"

#include "base/error.h"
#include "base/pattern.h"
#include "process/spawn.h"

#include <jansson.h>
#include <string.h>

static char *find_manifest(void) {
    g_autofree char *folder = g_get_current_dir();
    for (char *slash = folder + strlen(folder); slash; slash = strrchr(folder, '/')) {
        *slash = '\0';
        g_autofree char *manifest = g_strconcat(folder, "/Cargo.toml", NULL);
        if (g_file_test(manifest, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&manifest);
    }
    return NULL;
}

bool cargo_project_exists(void) {
    g_autofree char *manifest = find_manifest();
    return manifest != NULL;
}

static char *default_binary(void) {
    g_autofree char *manifest = find_manifest();
    g_autofree char *text = NULL;
    g_autoptr(Pattern) setting = pattern_fixed("(?m)^\\s*default-run\\s*=\\s*[\"']([^\"']+)");
    return g_file_get_contents(manifest, &text, NULL, NULL) && pattern_match(setting, text)
               ? pattern_dup(setting, 1)
               : NULL;
}

/* Relative where it can be, since reports that are shared are labelled with it. */
static char *from_here(const char *path) {
    g_autofree char *folder = g_get_current_dir();
    bool below = g_str_has_prefix(path, folder) && path[strlen(folder)] == '/';
    return g_strdup(below ? path + strlen(folder) + 1 : path);
}

char *cargo_build(const char *name, bool release, GError **error) {
    g_autofree char *chosen = name ? g_strdup(name) : default_binary();
    const char *cargo = g_getenv("CARGO");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, cargo ? cargo : "cargo", "build",
                            "--message-format=json-render-diagnostics", NULL);
    if (release)
        g_strv_builder_add(builder, "--release");
    if (chosen)
        g_strv_builder_add_many(builder, "--bin", chosen, NULL);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    Helper helper;
    if (!helper_start(&helper, (const char *const *)argv, NULL, NULL, ERRORS_SHOWN, error)) {
        (*error)->code = CPROF_ERROR_USAGE;
        return NULL;
    }
    g_autofree char *path = NULL;
    g_autoptr(GString) names = g_string_new(NULL);
    size_t count = 0;
    for (const char *line; (line = input_line(helper.output, NULL));) {
        json_auto_t *message = json_loads(line, 0, NULL);
        const char *executable;
        const char *target;
        if (json_unpack(message, "{s:s, s:{s:s}}", "executable", &executable, "target", "name", &target) != 0)
            continue;
        g_free(path);
        path = from_here(executable);
        g_string_append_printf(names, "%s%s", count++ ? ", " : "", target);
    }
    if (!helper_finish(&helper))
        (void)REFUSE(error, "cargo build failed, so there is nothing to profile");
    else if (count == 0)
        (void)REFUSE(error, "this Cargo project has no binary; name a program to profile");
    else if (count > 1)
        (void)REFUSE(error, "this Cargo project has several binaries (%s); choose one with --bin NAME",
                     names->str);
    else
        return g_steal_pointer(&path);
    return NULL;
}
