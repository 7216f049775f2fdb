/* cprof diff OLD NEW, which is the report of NEW with OLD as its baseline. */
#include "base/error.h"
#include "cli/command.h"

int diff_command(Options *options, GError **error) {
    char *const *paths = (char *const *)options->words->pdata;
    if (options->words->len != 2) {
        (void)REFUSE(error, "name two profiles: cprof diff OLD NEW");
        return CPROF_ERROR_USAGE;
    }
    return report_files(options, paths + 1, 1, paths[0], error);
}
