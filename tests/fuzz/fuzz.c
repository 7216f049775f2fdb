/* libFuzzer's target. An input is read as a profile and put through a view, a diff with itself, a format and
 * a save; its last line also serves as a metric and as a limit. One that is no profile is read as a suite's
 * file and as the index of a saved suite. */
#include "cli/saved_suite.h"
#include "cli/suite_keys.h"
#include "read/read.h"
#include "read/suite_file.h"
#include "render/report.h"
#include "render/save.h"
#include "view/derive.h"
#include "view/tree.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Gives the path of a file that lasts until `fd` is closed. */
static char *file_of(const void *data, size_t size, int *fd) {
    *fd = memfd_create("input", 0);
    if (write(*fd, data, size) != (ssize_t)size)
        abort();
    return g_strdup_printf("/proc/self/fd/%d", *fd);
}

static void apply_keys(const Options *suite, const GPtrArray *keys) {
    g_auto(Options) own = options_make();
    g_autoptr(GError) error = NULL;
    bool applied = suite_keys_apply(&own, suite, keys, keys->len, &error);
    g_assert(applied == (error == NULL));
}

static void read_as_suite(const void *data, size_t size) {
    int fd;
    g_autofree char *path = file_of(data, size, &fd);
    g_auto(Options) suite = options_make();
    suite.command = "suite";
    suite.line = (char *[]){NULL};
    g_autoptr(GPtrArray) groups = suite_file_read(path, NULL);
    for (unsigned i = 0; groups && i < groups->len; i++)
        apply_keys(&suite, ((const Benchmark *)groups->pdata[i])->keys);

    g_autofree char *folder = g_dir_make_tmp("cprof-fuzz-XXXXXX", NULL);
    g_autofree char *index = g_build_filename(folder, "cprof-suite.json", NULL);
    if (!folder || symlink(path, index) != 0)
        abort();
    g_autoptr(GPtrArray) benchmarks = saved_suite_read(&suite, &folder, 1, NULL);
    for (unsigned i = 0; benchmarks && i < benchmarks->len; i++)
        apply_keys(&suite, ((const Benchmark *)benchmarks->pdata[i])->keys);
    unlink(index);
    rmdir(folder);
    close(fd);
}

static Profiler *read_bytes(const void *data, size_t size) {
    int fd;
    g_autofree char *path = file_of(data, size, &fd);
    g_autoptr(GError) error = NULL;
    Profiler *profiler = read_files(&path, 1, DETAIL_ALL, (ReadProgress){0}, &error);
    g_assert((profiler == NULL) == (error != NULL));
    close(fd);
    return profiler;
}

static void check_saving(const Profiler *profiler) {
    g_autofree char *text = NULL;
    size_t size = 0;
    FILE *saved = open_memstream(&text, &size);
    save_write(saved, profiler, "fuzz");
    fclose(saved);
    g_autoptr(Profiler) again = read_bytes(text, size);
    g_assert(!again || memcmp(again->totals, profiler->totals, sizeof again->totals) == 0);
}

static void render(const View *view, const Format *format, const GArray *verdicts, size_t width) {
    g_autoptr(GPtrArray) folders = g_ptr_array_new();
    g_autoptr(Sources) sources = sources_new(folders, true, 0);
    const Profiler *profiler = view->profilers[SIDE_NOW];
    Report report = {.view = view,
                     .title = profiler->command,
                     .notes = profiler->notes,
                     .verdicts = verdicts,
                     .sources = sources,
                     .width = width};
    FILE *out = fopen("/dev/null", "w");
    format->write(out, &report);
    fclose(out);
}

static void show(const Profiler *profiler, const char *formula, unsigned choice) {
    unsigned format_count = 1;
    while (formats[format_count].name)
        format_count++;
    const Format *format = &formats[(choice >> 8) % format_count];
    g_autoptr(Pattern) any = pattern_fixed("");
    g_autoptr(GPtrArray) metrics = g_ptr_array_new();
    if (choice & 1)
        g_ptr_array_add(metrics, (char *)formula);
    bool functions = format->traits & FORMAT_FUNCTIONS;
    Query query = {.by = functions ? BY_FUNCTION : (choice >> 16) % BY_COUNT,
                   .callers = choice & 2 && !functions ? any : NULL,
                   .tree = choice & 32 && !functions,
                   .inclusive = choice & 64,
                   .source = (choice & (2 | 32 | 128)) == 128 && !functions ? any : NULL,
                   .data = (choice >> 29) == 0 && profiler->detail & DETAIL_DATA ? any : NULL,
                   .inlined = choice >> 28 & 1 && profiler->detail & DETAIL_INLINED,
                   .with_lines = format->uses & DETAIL_LINES,
                   .metrics = metrics,
                   .rows = choice & 4 ? 0 : 3};
    /* A table for people is pruned, as on the command line. */
    query.changes_only = format->traits & FORMAT_SHORT && query.rows;
    query.hides_startup =
        query.changes_only && !functions && !query.source && (query.inclusive || query.tree);
    query.least_share = query.changes_only && query.tree ? 0.01 : 0;
    if (!query_settle(&query, NULL) || !detail_require(profiler, format->needs, NULL))
        return;
    g_autoptr(View) view =
        view_new(&query, profiler, choice & 8 && !(format->traits & FORMAT_NO_DIFF) ? profiler : NULL, NULL);
    g_autoptr(GArray) verdicts = g_array_new(false, false, sizeof(Verdict));
    Limit *limit = limit_new(formula, NULL);
    Verdict verdict;
    if (view && limit && query.by == BY_FUNCTION && limit_check(limit, view, &(Query){0}, NULL) &&
        limit_judge(limit, view, &verdict, NULL))
        g_array_append_val(verdicts, verdict);
    if (view && (!query.tree || tree_fill(view, NULL)))
        render(view, format, verdicts, choice & 16 ? (choice >> 24) + 1 : 0);
    g_clear_pointer(&limit, limit_free);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = g_strndup((const char *)data, size);
    const char *last_line = strrchr(text, '\n');
    g_autoptr(Profiler) profiler = read_bytes(data, size);
    if (!profiler && last_line)
        profiler = read_bytes(data, (size_t)(last_line - text) + 1);
    if (!profiler) {
        read_as_suite(data, size);
        return 0;
    }
    show(profiler, last_line ? last_line + 1 : text, g_str_hash(text) * 2654435761U);
    g_autoptr(Pattern) some = pattern_fixed("a");
    g_autoptr(GArray) folds = g_array_new(false, false, sizeof(Fold));
    g_array_append_vals(folds, &(Fold){"fold", some}, 1);
    if (profiler->kind != PROFILER_REGIONS) {
        g_autoptr(Profiler) scoped = derive_only(profiler, some, true, NULL);
        g_autoptr(Profiler) inlined = derive_inlined(scoped ? scoped : profiler);
        g_autoptr(Profiler) folded = derive_folded(inlined, folds, NULL);
        if (folded)
            show(folded, "Ir=1", g_str_hash(text));
    }
    if (!profiler->unlisted)
        check_saving(profiler);
    return 0;
}
