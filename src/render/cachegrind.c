#include "render/cachegrind.h"

#include <inttypes.h>

static void write_costs(FILE *out, const Profiler *profiler, const int64_t *costs) {
    for (size_t column = 0; column < profiler_width(profiler); column++)
        fprintf(out, " %" PRId64, costs[column]);
    fputc('\n', out);
}

static void write_name(FILE *out, const char *key, const char *name) {
    g_autofree char *line = g_strdelimit(g_strdup(name ? name : "???"), "\n", ' ');
    fprintf(out, "%s%s\n", key, line);
}

void cachegrind_write(FILE *out, const Profiler *profiler, const char *command) {
    for (Setting level = SETTING_I1; level <= SETTING_LL && profiler->setup.values[level]; level++)
        fprintf(out, "desc: %s:         %s\n", setting_names[level].title, profiler->setup.values[level]);
    write_name(out, "cmd: ", command);
    fputs("events:", out);
    for (size_t column = 0; column < profiler_width(profiler); column++)
        fprintf(out, " %s", profiler_event(profiler, column)->name);
    fputc('\n', out);
    for (uint32_t i = 0; i < profiler->sites.count; i++) {
        const Site *site = profiler_site(profiler, i);
        const Site *last = i ? profiler_site(profiler, i - 1) : NULL;
        if (!last || last->file != site->file || last->function != site->function) {
            write_name(out, "fl=", site->file);
            write_name(out, "fn=", profiler_function(profiler, site->function)->name);
        }
        fprintf(out, "%u", site->line);
        write_costs(out, profiler, tally_counts(&profiler->sites, i));
    }
    fputs("summary:", out);
    write_costs(out, profiler, profiler->totals);
}
