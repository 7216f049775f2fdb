/* Folded stacks, as flamegraph.pl, inferno and speedscope read them: "outer;inner cost" on each line. */
#include "base/text.h"
#include "render/figure.h"
#include "render/report.h"
#include "render/row_text.h"
#include "view/stacks.h"

/* The format has no escape for its separator, which Rust's array types hold. "_[i]" is flamegraph.pl's mark
 * for an inlined frame. */
static void append_frame(GString *line, const StackFrame *frame) {
    size_t start = line->len;
    text_append_printable(line, frame->name ? frame->name : "???");
    g_strdelimit(line->str + start, ";", ':');
    g_string_append(line, frame->form == FORM_INLINED ? "_[i]" : "");
}

static char *line_of(const Stacks *stacks, uint32_t innermost, Value cost) {
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (uint32_t frame = innermost; frame != NO_STACK; frame = frames_parent(&stacks->frames, frame))
        g_ptr_array_add(frames, (void *)stacks_frame(stacks, frame));
    GString *line = g_string_new(NULL);
    for (unsigned i = frames->len; i-- > 0;) {
        append_frame(line, frames->pdata[i]);
        g_string_append_c(line, i ? ';' : ' ');
    }
    figure_append(line, cost, STYLE_EXACT, 0);
    return g_string_free(line, false);
}

void folded_write(FILE *out, const Report *report) {
    const View *view = report->view;
    g_autoptr(GString) rest = g_string_new(NULL);
    title_append(rest, view, &view->rest, NULL);
    g_auto(Stacks) stacks;
    stacks_init(&stacks, view, rest->str, true);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t frame = 0; frame < stacks.frames.count; frame++) {
        Row row = stacks_row(&stacks, frame);
        Value cost = row_value(&row, &view->sort, ASPECT_NOW, false);
        if (value_as_real(cost) != 0)
            g_ptr_array_add(lines, line_of(&stacks, frame, cost));
    }
    g_ptr_array_sort(lines, text_compare_pointed);
    for (unsigned i = 0; i < lines->len; i++)
        fprintf(out, "%s\n", (const char *)lines->pdata[i]);
}
