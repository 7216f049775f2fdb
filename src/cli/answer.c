#include "cli/answer.h"

#include "base/error.h"
#include "cli/conflicts.h"
#include "symbols/disassemble.h"
#include "view/stacks.h"

/* The other side's problems, and how the set-ups differ, join the new profile's own notes. */
static void note_comparison(Profiler *now, const Profiler *old) {
    for (Setting setting = 0; setting < SETTING_COUNT; setting++)
        if (setup_differs(&old->setup, &now->setup, setting))
            profiler_note(now, "the set-ups differ in %s: '%s' before, '%s' now",
                          setting_names[setting].title, old->setup.values[setting],
                          now->setup.values[setting]);
    for (unsigned i = 0; i < old->notes->len; i++)
        if (g_array_index(old->notes, Note, i).problem)
            profiler_note_problem(now, "in the old profile, %s", g_array_index(old->notes, Note, i).text);
    if (old->unlisted || now->unlisted)
        profiler_note(
            now,
            "rows that annotate text leaves out of one side cannot be compared, and are in the remainder");
}

/* Applies --opcode, and gives the new side's instructions. NULL on failure. */
static Disassembly *select_sites(const Query *query, Profiler *now, Profiler *old, GError **error) {
    if (!detail_require(now, DETAIL_ADDRESSES, error) ||
        (old && !detail_require_of_old(old, DETAIL_ADDRESSES, error)))
        return NULL;
    unsigned earlier = now->notes->len;
    unsigned old_earlier = old ? old->notes->len : 0;
    g_autoptr(Disassembly) code = disassembly_new(now, NULL);
    g_autoptr(Disassembly) old_code = old ? disassembly_new(old, NULL) : NULL;
    for (unsigned i = old_earlier; old && i < old->notes->len; i++)
        profiler_note(now, "for the old profile, %s", g_array_index(old->notes, Note, i).text);
    if (disassembly_select(code, old_code, query->opcode) &&
        (!old || disassembly_select(old_code, code, query->opcode)))
        return g_steal_pointer(&code);
    (void)REFUSE(error, "--opcode cannot be applied: %s",
                 now->notes->len > earlier ? g_array_index(now->notes, Note, now->notes->len - 1).text
                                           : "the profile does not say in which files its instructions are");
    return NULL;
}

static void *disassemble_all(void *profiler) {
    g_autoptr(Disassembly) code = disassembly_new(profiler, NULL);
    return disassembly_texts(code, NULL);
}

static View *disassembled_view(const Query *query, Profiler *now, Profiler *old, GError **error) {
    g_autoptr(Disassembly) code = query->opcode ? select_sites(query, now, old, error) : NULL;
    if (query->opcode && !code)
        return NULL;
    if (query->by != BY_INSTRUCTION)
        return view_new(query, now, old, error);
    /* When every instruction will be listed, objdump need not wait for the rows. */
    bool every = now->detail & DETAIL_ADDRESSES &&
                 !(query->rows || query->opcode || query->focus || query->ignore || old);
    GThread *early = every ? g_thread_try_new("cprof", disassemble_all, now, NULL) : NULL;
    View *view = view_new(query, now, old, error);
    g_autofree const char **texts = early ? g_thread_join(early) : NULL;
    if (!view)
        return NULL;
    if (!early) {
        code = code ? code : disassembly_new(now, view->rows);
        texts = disassembly_texts(code, view->rows);
    }
    for (size_t i = 0; i < view->rows->len; i++) {
        Row *row = row_at(view->rows, i);
        row->text = row_is_in(row, SIDE_NOW) ? texts[row->site] : NULL;
    }
    return view;
}

View *answer_query(const Options *options, Profiler *now, Profiler *old, SourceLoader sources,
                   GError **error) {
    const Query *query = &options->query;
    if (!detail_require(now, options_format(options)->needs, error))
        return NULL;
    g_autoptr(View) view = disassembled_view(query, now, old, error);
    if (!view || !admit_view(options, view, error))
        return NULL;
    Pattern *chooser = query->callers ? query->callers : query->callees ? query->callees : query->source;
    if (chooser && !view->rows->len) {
        (void)REFUSE(error, "no function matches '%s'; it may have been inlined into its callers",
                     pattern_text(chooser));
        return NULL;
    }
    if (query->source)
        listing_fill(view, sources, now);
    g_autofree char *cut_stacks =
        options_format(options)->records & DETAIL_STACKS ? stacks_warning(now) : NULL;
    if (cut_stacks)
        profiler_note(now, "%s", cut_stacks);
    if (query->inclusive && view->grouped[SIDE_NOW].graph.estimated)
        profiler_note(now, "this profile does not mark recursion, so the inclusive costs of functions that "
                           "call one another are upper bounds");
    if (old)
        note_comparison(now, old);
    return g_steal_pointer(&view);
}
