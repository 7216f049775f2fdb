#include "view/derive.h"

#include "base/error.h"
#include "model/rename.h"
#include "symbols/debug_info.h"
#include "view/frames.h"
#include "view/selection.h"

#include <string.h>

/* For a profile of some of the source's costs, whose totals are summed anew. */
static Profiler *new_without_totals(const Profiler *source) {
    Profiler *derived = profiler_new_like(source);
    for (size_t column = 0; column < MAX_EVENTS; column++)
        derived->totals[column] = derived->gains[column] = derived->losses[column] = 0;
    memset(derived->access_totals, 0, sizeof derived->access_totals);
    derived->unlisted = false;
    return derived;
}

static void replace_tally(Tally *to, const Tally *from) {
    tally_clear(to);
    *to = tally_copy(from);
}

/* Moves costs from a fresh call to the same call as a reentry, or with a `sign` of -1 back. */
static void move_to_reentry(Profiler *derived, Call call, const int64_t *costs, int sign) {
    for (call.reentry = 0; call.reentry <= 1; call.reentry++) {
        int64_t *counts = tally_at(&derived->calls, &call);
        for (size_t column = 0; column < profiler_width(derived); column++)
            (void)((sign > 0) == call.reentry
                       ? __builtin_add_overflow(counts[column], costs[column], &counts[column])
                       : __builtin_sub_overflow(counts[column], costs[column], &counts[column]));
    }
}

/* For each caller and callee of this form, the cost of the calls made while the callee was running. */
static Tally sum_reentries(const Profiler *derived, FunctionForm form) {
    g_auto(Tally) calls = frames_sum_calls(derived);
    Tally sums = tally_make(sizeof(Call), calls.width);
    FOR_EACH_KEY (const Call, call, &calls)
        if (call->reentry && call->caller != call->callee &&
            profiler_function(derived, call->callee)->form == form)
            tally_sum(&sums, &(Call){.caller = call->caller, .callee = call->callee},
                      tally_counts_of(&calls, call));
    return sums;
}

/* An inlined or folded function can run inside itself although no real function recurses. Stacks tell what
 * such calls cost, and that much moves to a reentry. Stacks have no lines, so where a caller makes the call
 * from several lines, all of those become reentries, and a call without a line takes the rest of the cost.
 * Without stacks, costs in cycles are upper bounds. */
static void mark_reentries(Profiler *derived, FunctionForm form) {
    if (!frames_are_whole(derived) || !derived->calls.count) {
        derived->blind_recursion = true;
        return;
    }
    g_auto(Tally) sums = sum_reentries(derived, form);
    g_auto(Tally) calls = derived->calls;
    derived->calls = tally_make(sizeof(Call), calls.width);
    /* TALLY_ABSENT for a call that stays as it is. */
    g_autofree uint32_t *sum_of = g_new0(uint32_t, calls.count);
    g_autofree uint32_t *lines = g_new0(uint32_t, sums.count);
    for (uint32_t i = 0; i < calls.count; i++) {
        const Call *call = tally_key(&calls, i);
        Call ends = {.caller = call->caller, .callee = call->callee};
        sum_of[i] = call->reentry ? TALLY_ABSENT : tally_find(&sums, &ends);
        if (sum_of[i] != TALLY_ABSENT)
            lines[sum_of[i]]++;
    }
    for (uint32_t i = 0; i < calls.count; i++) {
        Call call = *(const Call *)tally_key(&calls, i);
        uint32_t sharing = sum_of[i] == TALLY_ABSENT ? 0 : lines[sum_of[i]];
        call.reentry |= sharing > 1;
        tally_sum(&derived->calls, &call, tally_counts(&calls, i));
        if (sharing == 1)
            move_to_reentry(derived, call, tally_counts(&sums, sum_of[i]), 1);
        else if (sharing > 1)
            move_to_reentry(derived, (Call){.caller = call.caller, .callee = call.callee},
                            tally_counts(&calls, i), -1);
    }
    for (uint32_t i = 0; i < sums.count; i++)
        if (lines[i] != 1)
            move_to_reentry(derived, *(const Call *)tally_key(&sums, i), tally_counts(&sums, i), 1);
}

/* A real function's own code, or that of one inlined copy in it. */
typedef struct {
    uint32_t function;
    uint32_t copy;
} Body;

/* Counts that follow the inclusive costs of a body. */
enum { BODY_FUNCTION, BODY_OUTER, BODY_EXTRAS };

typedef struct {
    const Profiler *source;
    Profiler *derived;
    Tally bodies;  /* Body; an outer one has a lower number */
    GArray *chain; /* of uint32_t, for scratch */
} Expansion;

static uint32_t body_extra(const Expansion *expansion, uint32_t body, size_t which) {
    return (uint32_t)tally_counts(&expansion->bodies, body)[expansion->bodies.width - BODY_EXTRAS + which];
}

static uint32_t add_body(Expansion *expansion, uint32_t function, uint32_t copy) {
    GArray *missing = g_array_set_size(expansion->chain, 0);
    uint32_t body;
    while ((body = tally_find(&expansion->bodies, &(Body){function, copy})) == TALLY_ABSENT) {
        g_array_append_val(missing, copy);
        if (!copy)
            break;
        copy = profiler_inlined(expansion->source, copy)->outer;
    }
    for (unsigned i = missing->len; i-- > 0;) {
        copy = g_array_index(missing, uint32_t, i);
        const Inlined *inlined = profiler_inlined(expansion->source, copy);
        Function made = *profiler_function(expansion->source, function);
        if (copy)
            made = (Function){inlined->name, inlined->file, made.object, FORM_INLINED};
        int64_t *extras =
            tally_at(&expansion->bodies, &(Body){function, copy}) + expansion->bodies.width - BODY_EXTRAS;
        extras[BODY_FUNCTION] = tally_add(&expansion->derived->functions, &made);
        extras[BODY_OUTER] = body;
        body = expansion->bodies.count - 1;
    }
    return body;
}

/* Adds a frame for the body, which may be TALLY_ABSENT, and for each one around it. */
static uint32_t push_body(Expansion *expansion, uint32_t stack, uint32_t body) {
    GArray *bodies = g_array_set_size(expansion->chain, 0);
    for (; body != TALLY_ABSENT; body = body_extra(expansion, body, BODY_OUTER))
        g_array_append_val(bodies, body);
    for (unsigned i = bodies->len; i-- > 0;)
        stack =
            profiler_add_caller(expansion->derived, stack,
                                body_extra(expansion, g_array_index(bodies, uint32_t, i), BODY_FUNCTION), 0);
    return stack;
}

static void expand_sites(Expansion *expansion) {
    const Profiler *source = expansion->source;
    g_autofree uint32_t *stacks = g_new0(uint32_t, source->frames.count);
    for (uint32_t i = 0; i < source->frames.count; i++) {
        const Frame *frame = profiler_frame(source, i);
        uint32_t parent = frame->parent == NO_STACK ? NO_STACK : stacks[frame->parent];
        stacks[i] = frame->function == NO_FUNCTION
                        ? profiler_add_frame(expansion->derived, parent, frame->name)
                        : push_body(expansion, parent, add_body(expansion, frame->function, frame->inlined));
    }
    bool has_stacks = source->detail & source->wanted & DETAIL_STACKS;
    for (uint32_t i = 0; i < source->sites.count; i++) {
        Site site = *profiler_site(source, i);
        uint32_t body = add_body(expansion, site.function, site.inlined);
        if (has_stacks)
            site.stack = push_body(expansion, site.stack == NO_STACK ? NO_STACK : stacks[site.stack],
                                   body_extra(expansion, body, BODY_OUTER));
        site.function = body_extra(expansion, body, BODY_FUNCTION);
        site.inlined = 0;
        tally_sum(&expansion->derived->sites, &site, tally_counts(&source->sites, i));
        counts_add(tally_counts(&expansion->bodies, body), tally_counts(&source->sites, i),
                   source->sites.width);
    }
}

/* A real call now starts in the copy that holds it, and each copy is called by the code around it. */
static void expand_calls(Expansion *expansion) {
    const Profiler *source = expansion->source;
    Tally *calls = &expansion->derived->calls;
    size_t width = profiler_width(source);
    for (uint32_t i = 0; i < source->calls.count; i++) {
        Call call = *profiler_call(source, i);
        uint32_t body = add_body(expansion, call.caller, call.inlined);
        call.caller = body_extra(expansion, body, BODY_FUNCTION);
        call.callee = body_extra(expansion, add_body(expansion, call.callee, 0), BODY_FUNCTION);
        call.inlined = 0;
        counts_add(tally_at(calls, &call), tally_counts(&source->calls, i), width + 1);
        counts_add(tally_counts(&expansion->bodies, body), tally_counts(&source->calls, i), width);
    }
    for (uint32_t body = expansion->bodies.count; body-- > 0;) {
        uint32_t outer = body_extra(expansion, body, BODY_OUTER);
        if (outer == TALLY_ABSENT)
            continue;
        const Inlined *copy =
            profiler_inlined(source, ((const Body *)tally_key(&expansion->bodies, body))->copy);
        Call call = {.file = copy->call_file,
                     .line = copy->call_line,
                     .caller = body_extra(expansion, outer, BODY_FUNCTION),
                     .callee = body_extra(expansion, body, BODY_FUNCTION)};
        counts_add(tally_at(calls, &call), tally_counts(&expansion->bodies, body), width);
        counts_add(tally_counts(&expansion->bodies, outer), tally_counts(&expansion->bodies, body), width);
    }
}

Profiler *derive_inlined(const Profiler *source) {
    Profiler *derived = profiler_new_like(source);
    tally_take_out(&derived->functions);
    tally_take_out(&derived->frames);
    g_autoptr(GArray) chain = g_array_new(false, false, sizeof(uint32_t));
    Expansion expansion = {source, derived, tally_make(sizeof(Body), profiler_width(source) + BODY_EXTRAS),
                           chain};
    expand_sites(&expansion);
    if (source->detail & source->wanted & DETAIL_CALLS)
        expand_calls(&expansion);
    tally_clear(&expansion.bodies);
    if (source->inlined.count > 1)
        mark_reentries(derived, FORM_INLINED);
    return derived;
}

/* Adds the sites of one object with their copies. The lines of its addresses show whether the file is the
 * build that ran; a few differ even then, as Valgrind reads line tables in its own way. */
static bool locate_in_object(Profiler *derived, const Profiler *source, const ObjectSites *object,
                             GError **error) {
    g_autoptr(ObjectFile) file = NULL;
    g_autoptr(DebugInfo) info = NULL;
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    size_t with_lines = 0, misfits = 0;
    FOR_EACH (const SiteAddress, at, object->sites) {
        Site site = *profiler_site(source, at->number);
        if (object->path && site.line) {
            if (!file && !(file = object_file_open(object->path, error)))
                return false;
            info = info ? info : debug_info_new(file);
            unsigned line;
            debug_info_line(info, site.address, &line);
            with_lines++;
            misfits += line != site.line;
            site.inlined = inlined_call_number(debug_info_inlined(info, site.address), derived, numbers);
        }
        site.stack = NO_STACK;
        site.address = derived->detail & DETAIL_ADDRESSES ? site.address : 0;
        tally_sum(&derived->sites, &site, tally_counts(&source->sites, at->number));
    }
    return misfits <= with_lines / 100 ||
           REFUSE(error, "%s is another build than the one that ran, or has lost its debug information",
                  object->path);
}

Profiler *derive_located(const Profiler *source, bool keep_addresses, GError **error) {
    g_autoptr(Profiler) derived = profiler_new_like(source);
    derived->detail = (source->detail | DETAIL_INLINED) &
                      ~(unsigned)(DETAIL_CALLS | DETAIL_STACKS | (keep_addresses ? 0 : DETAIL_ADDRESSES));
    g_autoptr(GArray) objects = profiler_sites_by_object(source);
    FOR_EACH (const ObjectSites, object, objects) {
        if (!locate_in_object(derived, source, object, error)) {
            g_prefix_error(error, "the profile has no inlined functions, and they cannot be looked up: ");
            return NULL;
        }
    }
    return g_steal_pointer(&derived);
}

/* The first fold that matches takes the function. */
static Renamed fold_function(Profiler *derived, Function function, const void *context) {
    const GArray *folds = context;
    FOR_EACH (const Fold, fold, folds)
        if (pattern_match(fold->functions, function.name))
            return (Renamed){.function = {.name = profiler_intern(derived, fold->name), .form = FORM_FOLDED}};
    return (Renamed){.function = function};
}

Profiler *derive_folded(const Profiler *source, const GArray *folds, GError **error) {
    g_autoptr(Profiler) derived = profiler_new_like(source);
    replace_tally(&derived->sites, &source->sites);
    replace_tally(&derived->calls, &source->calls);
    if (!profiler_rename(derived, fold_function, folds, error))
        return NULL;
    bool has_stacks = frames_are_whole(derived);
    /* The stacks will mark all reentries of a fold, those of its members among them. */
    for (uint32_t i = 0, count = has_stacks ? tally_take_out(&derived->calls) : 0; i < count; i++) {
        Call call = *profiler_call(derived, i);
        call.reentry &= profiler_function(derived, call.callee)->form != FORM_FOLDED;
        tally_put_back(&derived->calls, i, &call);
    }
    mark_reentries(derived, FORM_FOLDED);
    FOR_EACH (const Fold, fold, folds) {
        if (!pattern_check(fold->functions, error))
            return NULL;
        if (tally_find(&derived->functions, &(Function){.name = profiler_intern(derived, fold->name),
                                                        .form = FORM_FOLDED}) == TALLY_ABSENT)
            profiler_note(derived, "no function is folded into %s", fold->name);
    }
    return g_steal_pointer(&derived);
}

/* Stacks give the costs of the calls that remain, but not their number. A call keeps its line if the source
 * has only one such call. */
static void add_calls_of_stacks(Profiler *derived, const Profiler *source) {
    g_auto(Tally) originals = tally_make(sizeof(Call), 2);
    for (uint32_t i = 0; i < source->calls.count; i++) {
        const Call *call = profiler_call(source, i);
        int64_t *found = tally_at(
            &originals, &(Call){.caller = call->caller, .callee = call->callee, .inlined = call->inlined});
        found[1] |= found[0] && profiler_call(source, (uint32_t)found[0] - 1)->line != call->line;
        found[0] = i + 1;
    }
    g_auto(Tally) calls = frames_sum_calls(derived);
    tally_take_out(&derived->calls);
    for (uint32_t i = 0; i < calls.count; i++) {
        Call call = *(const Call *)tally_key(&calls, i);
        const int64_t *found = tally_at(
            &originals, &(Call){.caller = call.caller, .callee = call.callee, .inlined = call.inlined});
        if (found[0]) {
            call.file = profiler_call(source, (uint32_t)found[0] - 1)->file;
            call.line = found[1] ? 0 : profiler_call(source, (uint32_t)found[0] - 1)->line;
        }
        tally_sum(&derived->calls, &call, tally_counts(&calls, i));
    }
    derived->uncounted_calls = true;
    derived->blind_recursion = false;
}

/* Stacks tell what a function held at the peak of the whole profile, and not the most that it ever held. The
 * column takes another name, so that no limit or comparison mistakes the one for the other. */
static void rename_peak(Profiler *scoped) {
    int column = profiler_find_event(scoped, "peak_bytes");
    if (column < 0)
        return;
    *profiler_event(scoped, (size_t)column) = event_describe((Event){.name = "peak_share_bytes"});
    profiler_note(scoped,
                  "the function's own peak_bytes needs a run with --only; peak_share_bytes is what it "
                  "held at the peak of the whole profile");
}

Profiler *derive_only(const Profiler *source, Pattern *functions, bool with_copies, GError **error) {
    g_autoptr(Profiler) derived = new_without_totals(source);
    g_auto(Selection) selection;
    selection_init(&selection, source, functions, &(Aliases){0}, with_copies);
    g_autofree uint32_t *depths = frames_depths(&source->frames);
    unsigned cut = frames_cut_at(source);
    FOR_EACH_KEY (const Site, site, &source->sites) {
        if (selection_has_stack(&selection, site)) {
            profiler_add_cost(derived, site, tally_counts_of(&source->sites, site), NULL);
        } else if (site->stack != NO_STACK && depths[site->stack] == cut) {
            return REFUSE_NULL(
                error,
                "the stacks hold at most %u callers, so deeper ones may hide the function; record "
                "with 'cprof call --stacks'",
                cut);
        }
    }
    if (!pattern_check(functions, error) ||
        (!derived->sites.count && !REFUSE(error, "no such function ran; it may be renamed or inlined")))
        return NULL;
    for (uint32_t i = 0; i < source->accesses.count; i++)
        if (selection_has_stack(&selection, tally_key(&source->accesses, i)))
            profiler_add_accesses(derived, tally_key(&source->accesses, i),
                                  tally_counts(&source->accesses, i), NULL);
    rename_peak(derived);
    /* The source's calls tell namesakes in the stacks apart, and are then replaced. */
    replace_tally(&derived->calls, &source->calls);
    add_calls_of_stacks(derived, source);
    return g_steal_pointer(&derived);
}

Profiler *derive_data(const Profiler *source, Pattern *names, GError **error) {
    static const char *const events[DATA_COLUMNS] = {"Dr",   "D1mr", "DLmr",          "Dw",
                                                     "D1mw", "DLmw", "fetched_bytes", "used_bytes"};
    g_autoptr(Profiler) derived = new_without_totals(source);
    g_array_set_size(derived->events, 0);
    g_array_set_size(derived->derived, 0);
    for (size_t column = 0; column < DATA_COLUMNS; column++)
        profiler_add_event(derived, events[column], NULL);
    g_autofree bool *chosen = g_new(bool, source->data.count);
    for (uint32_t i = 0; i < source->data.count; i++)
        chosen[i] = !names || pattern_match(names, profiler_datum(source, i)->name);
    if (!pattern_check(names, error))
        return NULL;
    FOR_EACH_KEY (const Site, site, &source->accesses)
        if (chosen[site->datum] &&
            !profiler_add_cost(derived, site, tally_counts_of(&source->accesses, site), error))
            return NULL;
    if (derived->wanted & DETAIL_STACKS && frames_are_whole(derived))
        add_calls_of_stacks(derived, source);
    else
        derived->detail &= ~(unsigned)DETAIL_CALLS;
    if (names)
        profiler_note(derived, "only the accesses to data that matches '%s' are counted",
                      pattern_text(names));
    return g_steal_pointer(&derived);
}
