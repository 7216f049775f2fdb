#include "render/events.h"

#include "base/text.h"
#include "render/json_value.h"

void events_write_table(const Page *page, const GPtrArray *metrics) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    size_t margin = 0;
    for (unsigned i = 0; i < metrics->len; i++) {
        g_ptr_array_add(names, text_printable(((const Metric *)metrics->pdata[i])->name));
        margin = MAX(margin, text_width(names->pdata[i]) + 2);
    }
    for (unsigned i = 0; i < metrics->len; i++) {
        const Metric *metric = metrics->pdata[i];
        const char *meaning = metric->meaning   ? metric->meaning
                              : metric->formula ? "derived"
                                                : "recorded by the profile";
        g_autofree char *raw = g_strconcat(meaning, metric->formula ? ": " : NULL, metric->formula, NULL);
        g_autofree char *text = text_printable(raw);
        layout_paragraph(page, &(GridCell){.text = names->pdata[i], .tone = TONE_STRONG}, margin, text,
                         TONE_PLAIN);
    }
}

void events_write_json(FILE *out, const GPtrArray *metrics) {
    json_t *events = json_array();
    for (unsigned i = 0; i < metrics->len; i++) {
        const Metric *metric = metrics->pdata[i];
        json_array_append_new(events, json_pack("{so so so}", "name", json_of_text(metric->name), "meaning",
                                                json_of_text(metric->meaning), "formula",
                                                json_of_text(metric->formula)));
    }
    json_auto_t *root = json_pack("{si so}", "schema", 1, "events", events);
    json_dumpf(root, out, JSON_FLAGS | JSON_INDENT(2));
    fputc('\n', out);
}
