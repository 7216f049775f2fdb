#include "model/rename.h"

#include "base/error.h"

typedef struct {
    Profiler *profiler;
    RenameRule *rule;
    const void *context;
    Renamed *renamed;    /* for each old function */
    GHashTable *by_name; /* an old name to its Renamed, for frames and copies that have only a name */
    /* The new number of each old one. */
    uint32_t *functions;
    uint32_t *copies;
    uint32_t *frames;
} Renamer;

static bool is_folded(const Renamed *renamed) {
    return renamed->function.form == FORM_FOLDED;
}

static const Renamed *rename_name(Renamer *renamer, const char *name) {
    Renamed *renamed = g_hash_table_lookup(renamer->by_name, name);
    if (!renamed) {
        renamed = g_new(Renamed, 1);
        *renamed = renamer->rule(renamer->profiler, (Function){.name = name}, renamer->context);
        g_hash_table_insert(renamer->by_name, (char *)name, renamed);
    }
    return renamed;
}

static bool renames_name(Renamer *renamer, const char *name) {
    const Renamed *renamed = rename_name(renamer, name);
    return renamed->function.name != name || is_folded(renamed);
}

/* Finds the new names, and tells whether any differs from the old. */
static bool find_names(Renamer *renamer) {
    const Profiler *profiler = renamer->profiler;
    bool changed = false;
    for (uint32_t i = 0; i < profiler->functions.count; i++) {
        const Function *function = profiler_function(profiler, i);
        renamer->renamed[i] = renamer->rule(renamer->profiler, *function, renamer->context);
        changed |= renamer->renamed[i].function.name != function->name || is_folded(&renamer->renamed[i]);
        if (function->name && profiler->frames.count)
            g_hash_table_insert(renamer->by_name, (char *)function->name,
                                g_memdup2(&renamer->renamed[i], sizeof(Renamed)));
    }
    for (uint32_t i = 0; i < profiler->frames.count && !changed; i++)
        changed = renames_name(renamer, profiler_frame(profiler, i)->name);
    for (uint32_t i = 0; i < profiler->inlined.count && !changed; i++)
        changed = renames_name(renamer, profiler_inlined(profiler, i)->name);
    return changed;
}

/* Callgrind gives a piece the file of its first instruction, which may be inlined from a header. The
 * function's own file is that of the namesake that jumps to the piece, or else of the only namesake in its
 * object. */
static void find_files_of_pieces(Renamer *renamer) {
    const Profiler *profiler = renamer->profiler;
    Renamed *renamed = renamer->renamed;
    enum { HOW_MANY, WHICH, WIDTH };
    g_auto(Tally) namesakes = tally_make(sizeof(Function), WIDTH);
    for (int pieces = false; pieces <= true; pieces++) {
        for (uint32_t i = 0; i < profiler->functions.count; i++) {
            if (renamed[i].piece != pieces)
                continue;
            Function *function = &renamed[i].function;
            int64_t *found =
                tally_at(&namesakes, &(Function){.name = function->name, .object = function->object});
            if (!pieces) {
                found[HOW_MANY]++;
                found[WHICH] = i;
            } else if (found[HOW_MANY] == 1) {
                function->file = renamed[found[WHICH]].function.file;
            }
        }
    }
    FOR_EACH_KEY (const Call, call, &profiler->calls) {
        const Renamed *caller = &renamed[call->caller];
        Renamed *callee = &renamed[call->callee];
        if (callee->piece && !caller->piece && caller->function.name == callee->function.name &&
            caller->function.object == callee->function.object)
            callee->function.file = caller->function.file;
    }
}

/* The new number of a function's stack. A piece takes the place of the function that jumped to it, and a
 * member of a fold that of the member that called it. */
static uint32_t new_stack(const Renamer *renamer, uint64_t stack, const Renamed *renamed) {
    if (stack == NO_STACK)
        return NO_STACK;
    const Frame *caller = profiler_frame(renamer->profiler, renamer->frames[stack]);
    bool joins = is_folded(renamed)
                     ? caller->function == tally_find(&renamer->profiler->functions, &renamed->function) &&
                           caller->function != NO_FUNCTION
                     : renamed->piece && caller->name == renamed->function.name;
    return joins ? (uint32_t)caller->parent : renamer->frames[stack];
}

static void renumber_sets(Renamer *renamer) {
    Profiler *profiler = renamer->profiler;
    for (uint32_t i = 0, count = tally_take_out(&profiler->functions); i < count; i++)
        renamer->functions[i] = tally_put_back(&profiler->functions, i, &renamer->renamed[i].function);
    for (uint32_t i = 0, count = tally_take_out(&profiler->inlined); i < count; i++) {
        Inlined copy = *profiler_inlined(profiler, i);
        const Renamed *renamed = rename_name(renamer, copy.name);
        copy.name = is_folded(renamed) ? copy.name : renamed->function.name;
        copy.outer = renamer->copies[copy.outer];
        renamer->copies[i] = tally_put_back(&profiler->inlined, i, &copy);
    }
    for (uint32_t i = 0, count = tally_take_out(&profiler->frames); i < count; i++) {
        const Frame *old = profiler_frame(profiler, i);
        bool known = old->function != NO_FUNCTION;
        const Renamed *renamed = known ? &renamer->renamed[old->function] : rename_name(renamer, old->name);
        Frame frame = {renamed->function.name, new_stack(renamer, old->parent, renamed),
                       known ? renamer->functions[old->function] : NO_FUNCTION,
                       renamer->copies[old->inlined]};
        if (is_folded(renamed))
            frame = (Frame){frame.name, frame.parent, tally_add(&profiler->functions, &renamed->function), 0};
        renamer->frames[i] = tally_put_back(&profiler->frames, i, &frame);
    }
}

static void renumber_sites(const Renamer *renamer, Tally *sites) {
    for (uint32_t i = 0, count = tally_take_out(sites); i < count; i++) {
        Site site = *(const Site *)tally_key(sites, i);
        const Renamed *renamed = &renamer->renamed[site.function];
        if (is_folded(renamed))
            site = (Site){
                .function = site.function, .stack = site.stack, .task = site.task, .datum = site.datum};
        site.stack = new_stack(renamer, site.stack, renamed);
        site.function = renamer->functions[site.function];
        site.inlined = renamer->copies[site.inlined];
        tally_put_back(sites, i, &site);
    }
}

static bool renumber_costs(const Renamer *renamer, GError **error) {
    Profiler *profiler = renamer->profiler;
    renumber_sites(renamer, &profiler->sites);
    renumber_sites(renamer, &profiler->accesses);
    for (uint32_t i = 0, count = tally_take_out(&profiler->calls); i < count; i++) {
        Call call = *profiler_call(profiler, i);
        bool jump = renamer->renamed[call.callee].piece;
        bool from_fold = is_folded(&renamer->renamed[call.caller]);
        if (from_fold)
            call = (Call){.caller = call.caller, .callee = call.callee, .reentry = call.reentry};
        call.caller = renamer->functions[call.caller];
        call.callee = renamer->functions[call.callee];
        call.inlined = renamer->copies[call.inlined];
        if (jump)
            tally_counts(&profiler->calls, i)[profiler_width(profiler)] = 0;
        if (!((jump || from_fold) && call.caller == call.callee) &&
            tally_put_back(&profiler->calls, i, &call) == TALLY_ABSENT)
            return REFUSE(error, "the cost of a call overflows 64 bits");
    }
    return true;
}

bool profiler_rename(Profiler *profiler, RenameRule *rule, const void *context, GError **error) {
    g_autofree Renamed *renamed = g_new0(Renamed, profiler->functions.count + 1);
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autofree uint32_t *functions = g_new0(uint32_t, profiler->functions.count + 1);
    g_autofree uint32_t *copies = g_new0(uint32_t, profiler->inlined.count);
    g_autofree uint32_t *frames = g_new0(uint32_t, profiler->frames.count + 1);
    Renamer renamer = {profiler, rule, context, renamed, by_name, functions, copies, frames};
    if (!find_names(&renamer))
        return true;
    if (profiler->detail & DETAIL_FUNCTIONS)
        find_files_of_pieces(&renamer);
    renumber_sets(&renamer);
    return renumber_costs(&renamer, error);
}
