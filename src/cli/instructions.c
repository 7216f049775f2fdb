#include "cli/instructions.h"

#include "base/error.h"

void instructions_clear(Instructions *instructions) {
    g_clear_pointer(&instructions->now, disassembly_free);
    g_clear_pointer(&instructions->old, disassembly_free);
}

static bool report_gaps(const Disassembly *code, const char *side, Profiler *now, GError **error) {
    if (!code->saw_any && code->gaps->len)
        return REFUSE(error, "--opcode cannot be applied: %s%s", side, (const char *)code->gaps->pdata[0]);
    for (unsigned i = 0; i < code->gaps->len; i++)
        profiler_note_gap(now, "%s%s", side, (const char *)code->gaps->pdata[i]);
    return true;
}

bool instructions_select(Instructions *instructions, const Query *query, Profiler *now, const Profiler *old,
                         GError **error) {
    instructions->query = *query;
    if (!query->opcode)
        return true;
    if (!detail_require(now, DETAIL_ADDRESSES, error) ||
        (old && !detail_require_of_old(old, DETAIL_ADDRESSES, error)))
        return false;
    instructions->now = disassembly_new(now, NULL, query->opcode);
    instructions->query.matching = instructions->now->texts;
    if (!report_gaps(instructions->now, "", now, error))
        return false;
    if (!old)
        return true;
    instructions->old = disassembly_new(old, NULL, query->opcode);
    instructions->query.old_matching = instructions->old->texts;
    disassembly_leave_out(instructions->now, now, instructions->old);
    disassembly_leave_out(instructions->old, old, instructions->now);
    return report_gaps(instructions->old, "for the old profile, ", now, error);
}

void instructions_annotate(Instructions *instructions, View *view) {
    if (instructions->query.by != BY_INSTRUCTION)
        return;
    if (!instructions->now) {
        const Profiler *profiler = view->profilers[SIDE_NOW];
        g_autofree bool *shown = g_new0(bool, profiler->functions.count);
        for (size_t i = 0; i < view->rows->len; i++)
            if (row_is_in(row_at(view->rows, i), SIDE_NOW))
                shown[profiler_site(profiler, row_at(view->rows, i)->site)->function] = true;
        instructions->now = disassembly_new(profiler, shown, NULL);
        for (unsigned i = 0; i < instructions->now->gaps->len; i++)
            view_note(view, false, "%s", (const char *)instructions->now->gaps->pdata[i]);
    }
    FOR_EACH (Row, row, view->rows)
        row->text = row_is_in(row, SIDE_NOW) ? instructions->now->texts[row->site] : NULL;
}
