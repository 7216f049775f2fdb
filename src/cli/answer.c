#include "cli/answer.h"

#include "cli/admit.h"
#include "model/error.h"
#include "model/stacks.h"
#include "run/disassemble.h"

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

static bool select_sites(Profiler *profiler, Pattern *opcode, GError **error) {
    if (!profiler || !(profiler->detail & DETAIL_ADDRESSES))
        return true;
    unsigned notes = profiler->notes->len;
    return disassemble_select(profiler, opcode) ||
           REFUSE(error, "--opcode found no instruction: %s",
                  profiler->notes->len > notes
                      ? g_array_index(profiler->notes, Note, profiler->notes->len - 1).text
                      : "the profile does not say where in which files they are");
}

View *answer_query(const Options *options, Profiler *now, Profiler *old, SourceLoader sources,
                   GError **error) {
    const Query *query = &options->query;
    if (!detail_require(now, options_format(options)->needs, error) ||
        (query->opcode &&
         !(select_sites(now, query->opcode, error) && select_sites(old, query->opcode, error))))
        return NULL;
    g_autoptr(View) view = view_new(query, now, old, error);
    if (!view || !admit_view(options, view, error))
        return NULL;
    Pattern *chooser = query->callers ? query->callers : query->callees ? query->callees : query->source;
    if (chooser && !view->rows->len) {
        (void)REFUSE(error, "no function matches '%s'; it may have been inlined into its callers",
                     pattern_text(chooser));
        return NULL;
    }
    if (query->by == BY_INSTRUCTION)
        disassemble_rows(now, view->rows);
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
