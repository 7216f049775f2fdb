/* cprof report: the sum of saved profiles. */
#include "base/error.h"
#include "cli/conflicts.h"
#include "cli/present.h"
#include "read/read.h"

#include <string.h>

static bool check_standard_input(char *const *paths, size_t count, const char *old_path, GError **error) {
    size_t uses = g_strcmp0(old_path, "-") == 0;
    for (size_t i = 0; i < count; i++)
        uses += strcmp(paths[i], "-") == 0;
    return uses <= 1 || REFUSE(error, "standard input can be read only once");
}

int report_files(Options *options, char *const *paths, size_t count, const char *old_path, GError **error) {
    if (!options_settle(options, false, old_path, error) ||
        !options_check_inputs(options, (char *const *)options->words->pdata, options->words->len, error) ||
        !check_standard_input(paths, count, old_path, error))
        return CPROF_ERROR_USAGE;
    Progress progress;
    progress_init(&progress);
    /* A saved sum keeps all that its files have. */
    unsigned wanted = wanted_detail(options) | (options->save ? DETAIL_ADDRESSES | DETAIL_STACKS : 0U);
    g_autoptr(Profiler) old =
        old_path ? read_files((char *const *)&old_path, 1, wanted, progress_for_reading(&progress), error)
                 : NULL;
    g_autoptr(Profiler) now =
        old_path && !old ? NULL : read_files(paths, count, wanted, progress_for_reading(&progress), error);
    progress_hide(&progress);
    if (!now)
        return CPROF_ERROR_USAGE;
    if (options->list_events)
        return present_events(options, now, error);
    return present(options, &(Subject){.now = now, .old = old, .old_path = old_path}, error);
}

int report_command(Options *options, GError **error) {
    if (!options->words->len) {
        (void)REFUSE(error, "name the profiles to read, or - for standard input");
        return CPROF_ERROR_USAGE;
    }
    return report_files(options, (char *const *)options->words->pdata, options->words->len, options->baseline,
                        error);
}
