/* The commands that read saved profiles: report, which sums them, and diff. */
#include "base/error.h"
#include "cli/conflicts.h"
#include "cli/present.h"
#include "cli/suite_report.h"
#include "model/scope.h"
#include "run/only.h"
#include "run/switches.h"

#include <string.h>

static bool check_standard_input(char *const *paths, size_t count, const char *old_path, GError **error) {
    size_t uses = g_strcmp0(old_path, "-") == 0;
    for (size_t i = 0; i < count; i++)
        uses += strcmp(paths[i], "-") == 0;
    return uses <= 1 || REFUSE(error, "standard input can be read only once");
}

/* --only on a saved profile, which may be NULL. `*scoped` stays NULL if the profile counts just that already.
 */
static bool apply_only(const GPtrArray *names, const Profiler *whole, bool with_copies, Profiler **scoped,
                       GError **error) {
    if (!whole || !names->len)
        return true;
    g_autoptr(GString) scope = scope_describe(names, NULL);
    const char *before = setup_scope(&whole->setup);
    if (g_str_has_prefix(before, scope->str) && strchr(",", before[scope->len]))
        return true;
    g_autoptr(Pattern) functions = scope_pattern((const char *const *)names->pdata, names->len);
    if (!detail_require(whole, DETAIL_STACKS, error) ||
        !(*scoped = derive_only(whole, functions, with_copies, error)))
        return PREFIX_ERROR(error, "--only: ");
    bool was_whole = g_str_has_prefix(before, SCOPE_WHOLE);
    g_string_append(g_string_append(scope, was_whole ? "" : SCOPE_WITHIN),
                    before + (was_whole ? strlen(SCOPE_WHOLE) : 0));
    (*scoped)->setup.values[SETTING_SCOPE] = profiler_intern(*scoped, scope->str);
    if (!with_copies)
        profiler_note(*scoped,
                      "inlined copies were not recorded, so only real calls of the function are counted");
    return true;
}

static void look_for_copies(const Options *options, Profiler *profiler) {
    g_autoptr(GPtrArray) patterns = g_ptr_array_new_with_free_func((GDestroyNotify)pattern_free);
    const GPtrArray *only = options->request.only;
    if (only->len)
        g_ptr_array_add(patterns, scope_pattern((const char *const *)only->pdata, only->len));
    FOR_EACH_POINTER (const Limit, limit, options->limits)
        if (limit->functions && limit->cost != COST_DATA)
            g_ptr_array_add(patterns, pattern_new(limit->functions, NULL));
    only_review_saved(profiler, patterns);
}

/* Reports on the sum of the `paths`, against the profile at `old_path` unless that is NULL. */
static int report_files(Options *options, char *const *paths, size_t count, const char *old_path,
                        GError **error) {
    if (strcmp(paths[0], "-") != 0 && g_file_test(paths[0], G_FILE_TEST_IS_DIR))
        return suite_report_folders(options, paths, count, old_path, error);
    if (!options_settle(options, false, old_path, error) ||
        !options_check_inputs(options, (char *const *)options->words->pdata, options->words->len, error) ||
        !check_standard_input(paths, count, old_path, error))
        return CPROF_ERROR_USAGE;
    bool only = options->request.only->len;
    if (only && options->save)
        return REFUSE_STATUS(error,
                             "stacks do not count the calls inside --only, so the result cannot be saved; "
                             "save the whole profile");
    scope_sort_names(options->request.only);
    /* A saved sum keeps all that its files have. */
    unsigned wanted = wanted_detail(options) |
                      (options->save ? DETAIL_ADDRESSES | DETAIL_STACKS | DETAIL_INLINED | DETAIL_DATA : 0U) |
                      (only ? DETAIL_STACKS | DETAIL_INLINED | DETAIL_FUNCTIONS : 0U);
    if (options->inlined == INLINED_ALWAYS && !(recorded_detail(options) & (DETAIL_CALLS | DETAIL_STACKS)))
        wanted |= LOCATING_DETAIL;
    g_autoptr(Profiler) old = old_path ? read_profiles(options, &old_path, 1, wanted, error) : NULL;
    g_autoptr(Profiler) now =
        old_path && !old ? NULL : read_profiles(options, (const char *const *)paths, count, wanted, error);
    if (!now)
        return CPROF_ERROR_USAGE;
    if (options->list_events)
        return present_events(options, now, error);
    bool with_copies = now->detail & (old ? old->detail : DETAIL_ALL) & DETAIL_INLINED;
    if (only || recorded_detail(options) & (DETAIL_CALLS | DETAIL_STACKS)) {
        switches_review_saved(now);
        if (old)
            switches_review_saved(old);
    }
    if (!with_copies)
        look_for_copies(options, now);
    g_autoptr(Profiler) scoped = NULL;
    g_autoptr(Profiler) old_scoped = NULL;
    if (!apply_only(options->request.only, now, with_copies, &scoped, error) ||
        !(apply_only(options->request.only, old, with_copies, &old_scoped, error) ||
          side_blame(SIDE_OLD, error)))
        return CPROF_ERROR_USAGE;
    return present(options,
                   &(Subject){scoped ? scoped : now, old_scoped ? old_scoped : old, .old_path = old_path},
                   error);
}

int report_command(Options *options, GError **error) {
    if (!options->words->len)
        return REFUSE_STATUS(error, "name the profiles to read, or - for standard input");
    return report_files(options, (char *const *)options->words->pdata, options->words->len, options->baseline,
                        error);
}

/* The report of NEW with OLD as its baseline. */
int diff_command(Options *options, GError **error) {
    char *const *paths = (char *const *)options->words->pdata;
    if (options->words->len != 2)
        return REFUSE_STATUS(error, "name two profiles: cprof diff OLD NEW");
    return report_files(options, paths + 1, 1, paths[0], error);
}
