#include "model/profiler.h"

#include "base/error.h"

#include <string.h>

const char *const detail_names[DETAIL_COUNT] = {"objects", "functions", "lines",     "addresses",
                                                "calls",   "stacks",    "processes", "threads",
                                                "inlined", "regions",   "data"};

const char *const datum_kind_names[DATUM_KINDS] = {
    [DATUM_GLOBAL] = "global", [DATUM_HEAP] = "heap", [DATUM_STACK] = "stack", [DATUM_OTHER] = "other"};

static CacheColumns find_cache_columns(const Profiler *profiler) {
    int at[9];
    for (size_t i = 0; i < G_N_ELEMENTS(at); i++)
        at[i] = profiler_find_event(profiler, known_events[i].name);
    return (CacheColumns){at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7], at[8]};
}

static void find_typed_columns(Profiler *profiler) {
    if (profiler->kind == PROFILER_CACHEGRIND)
        profiler->cachegrind = find_cache_columns(profiler);
    if (profiler->kind == PROFILER_CALLGRIND)
        profiler->callgrind.Ir = profiler_find_event(profiler, "Ir");
}

Profiler *profiler_new(ProfilerKind kind, unsigned wanted) {
    Profiler *profiler =
        g_memdup2(&(Profiler){.kind = kind, .wanted = wanted, .detail = DETAIL_ALL, .complete = true},
                  sizeof *profiler);
    profiler->notes = g_array_new(false, false, sizeof(Note));
    profiler->events = g_array_new(false, false, sizeof(Event));
    profiler->derived = g_array_new(false, false, sizeof(Event));
    profiler->names = g_string_chunk_new(1 << 16);
    profiler->functions = tally_make(sizeof(Function), 0);
    profiler->tasks = tally_make(sizeof(Task), 0);
    profiler->sites = tally_make(sizeof(Site), 0);
    profiler->sites.address_at = offsetof(Site, address);
    tally_add(&profiler->tasks, &(Task){0});
    profiler->calls = tally_make(sizeof(Call), 1);
    profiler->frames = tally_make(sizeof(Frame), 0);
    profiler->builds = tally_make(sizeof(Build), 1);
    profiler->inlined = tally_make(sizeof(Inlined), 0);
    tally_add(&profiler->inlined, &(Inlined){0});
    profiler->data = tally_make(sizeof(Datum), SIZE_COLUMNS);
    tally_add(&profiler->data, &(Datum){0});
    profiler->accesses = tally_make(sizeof(Site), DATA_COLUMNS);
    find_typed_columns(profiler);
    if (kind == PROFILER_PERF)
        profiler->perf.offsets = tally_make(sizeof(Instruction), 1);
    if (kind == PROFILER_REGIONS)
        profiler->regions.histograms = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    return profiler;
}

#define TALLIES_OF(p)                                                                                        \
    {                                                                                                        \
        &(p)->functions, &(p)->tasks, &(p)->sites, &(p)->builds, &(p)->calls, &(p)->frames, &(p)->inlined,   \
            &(p)->data, &(p)->accesses                                                                       \
    }

Profiler *profiler_new_like(const Profiler *source) {
    Profiler *like = g_memdup2(source, sizeof *source);
    like->notes = g_array_copy(source->notes);
    like->events = g_array_copy(source->events);
    like->derived = g_array_copy(source->derived);
    like->names = g_string_chunk_new(1 << 12);
    like->sites.count = like->calls.count = like->accesses.count = 0;
    Tally *tallies[] = TALLIES_OF(like);
    for (size_t i = 0; i < G_N_ELEMENTS(tallies); i++)
        *tallies[i] = tally_copy(tallies[i]);
    if (like->kind == PROFILER_PERF)
        like->perf.offsets = tally_copy(&source->perf.offsets);
    if (like->kind == PROFILER_REGIONS)
        g_ptr_array_ref(like->regions.histograms);
    return like;
}

void profiler_free(Profiler *profiler) {
    if (!profiler)
        return;
    if (profiler->kind == PROFILER_PERF)
        tally_clear(&profiler->perf.offsets);
    if (profiler->kind == PROFILER_REGIONS)
        g_ptr_array_unref(profiler->regions.histograms);
    Tally *tallies[] = TALLIES_OF(profiler);
    for (size_t i = 0; i < G_N_ELEMENTS(tallies); i++)
        tally_clear(tallies[i]);
    g_array_unref(profiler->notes);
    g_array_unref(profiler->events);
    g_array_unref(profiler->derived);
    g_string_chunk_free(profiler->names);
    g_free(profiler);
}

const char *profiler_kind_name(const Profiler *profiler) {
    static const char *const names[] = {"cachegrind", "callgrind", "perf", "regions"};
    return names[profiler->kind];
}

const char *profiler_intern(Profiler *profiler, const char *text) {
    return text ? g_string_chunk_insert_const(profiler->names, text) : NULL;
}

const char *profiler_name(Profiler *profiler, const char *name) {
    return name && *name && strcmp(name, "???") != 0 ? profiler_intern(profiler, name) : NULL;
}

int profiler_find_event(const Profiler *profiler, const char *name) {
    for (size_t column = 0; column < profiler_width(profiler); column++)
        if (strcmp(profiler_event(profiler, column)->name, name) == 0)
            return (int)column;
    return -1;
}

bool profiler_add_event(Profiler *profiler, const char *name, GError **error) {
    if (profiler_width(profiler) == MAX_EVENTS)
        return REFUSE(error, "there are more than %d events", MAX_EVENTS);
    Event event = {.name = profiler_intern(profiler, name)};
    g_array_append_val(profiler->events, event);
    size_t width = profiler_width(profiler);
    tally_widen(&profiler->sites, width);
    find_typed_columns(profiler);
    Tally *calls = &profiler->calls;
    tally_widen(calls, width + 1);
    for (uint32_t row = 0; row < calls->count; row++) {
        int64_t *counts = tally_counts(calls, row);
        counts[width] = counts[width - 1];
        counts[width - 1] = 0;
    }
    return true;
}

void profiler_add_valgrind_events(Profiler *profiler, bool caches, bool branches, bool heap) {
    unsigned traits = EVENT_INSTRUCTIONS | (caches ? EVENT_CACHEGRINDS : 0U) |
                      (branches ? EVENT_BRANCH : 0U) | (heap ? EVENT_HEAP : 0U);
    for (const Event *event = known_events; event->name; event++)
        if (event->traits & traits)
            profiler_add_event(profiler, event->name, NULL);
}

static bool refuse_events(const Profiler *profiler, char **names, GError **error) {
    g_autofree char *these = g_strjoinv(" ", names);
    g_autoptr(GString) earlier = g_string_new(NULL);
    for (size_t column = 0; column < profiler_width(profiler); column++)
        g_string_append_printf(earlier, "%s%s", column ? " " : "", profiler_event(profiler, column)->name);
    return REFUSE(error, "its events (%s) cannot be summed with the earlier ones (%s)", these, earlier->str);
}

/* Callgrind lists the nine cache events in another order than Cachegrind. Reports always use Cachegrind's. */
static bool add_events(Profiler *profiler, char **names, GError **error) {
    bool nine = strcmp(names[0], "Ir") == 0;
    for (const Event *event = known_events; event->traits & EVENT_CACHEGRINDS; event++)
        nine &= g_strv_contains((const char *const *)names, event->name);
    if (nine)
        profiler_add_valgrind_events(profiler, true, false, false);
    for (char **name = names; *name; name++)
        if (profiler_find_event(profiler, *name) < 0 && !profiler_add_event(profiler, *name, error))
            return false;
    return true;
}

bool profiler_map_events(Profiler *profiler, char **names, size_t columns[MAX_EVENTS], GError **error) {
    size_t count = g_strv_length(names);
    bool first = profiler_width(profiler) == 0;
    if (count == 0)
        return REFUSE(error, "no event is named");
    if (!first && count != profiler_width(profiler))
        return refuse_events(profiler, names, error);
    if (first && !add_events(profiler, names, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        int column = profiler_find_event(profiler, names[i]);
        if (column < 0)
            return refuse_events(profiler, names, error);
        columns[i] = (size_t)column;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (columns[earlier] == columns[i])
                return REFUSE(error, "the event %s is named twice", names[i]);
    }
    return true;
}

bool profiler_add_some_cost(Profiler *profiler, const Site *site, const int64_t *costs, const size_t *columns,
                            size_t count, GError **error) {
    if (counts_are_zero(costs, count))
        return true;
    int64_t *row = site ? tally_at(&profiler->sites, site) : NULL;
    profiler->unlisted |= !site;
    for (size_t i = 0; i < count; i++) {
        size_t column = columns ? columns[i] : i;
        int64_t cost = costs[i];
        int64_t *sum = cost < 0 ? &profiler->losses[column] : &profiler->gains[column];
        if (__builtin_add_overflow(*sum, cost, sum))
            return REFUSE(error, "the sum of %s overflows 64 bits", profiler_event(profiler, column)->name);
        profiler->totals[column] += cost;
        if (row)
            row[column] += cost;
    }
    return true;
}

bool profiler_add_cost(Profiler *profiler, const Site *site, const int64_t *costs, GError **error) {
    return profiler_add_some_cost(profiler, site, costs, NULL, profiler_width(profiler), error);
}

bool profiler_add_call(Profiler *profiler, const Call *call, const int64_t *costs, int64_t count,
                       GError **error) {
    size_t width = profiler_width(profiler);
    int64_t *counts = tally_at(&profiler->calls, call);
    return (counts_add(counts, costs, width) && counts_add(counts + width, &count, 1)) ||
           REFUSE(error, "the cost of a call overflows 64 bits");
}

uint32_t profiler_add_frame(Profiler *profiler, uint32_t parent, const char *name) {
    return tally_add(&profiler->frames, &(Frame){name, parent, NO_FUNCTION, 0});
}

uint32_t profiler_add_caller(Profiler *profiler, uint32_t parent, uint32_t function, uint32_t inlined) {
    return tally_add(&profiler->frames,
                     &(Frame){profiler_function(profiler, function)->name, parent, function, inlined});
}

uint32_t profiler_add_task(Profiler *profiler, Task task) {
    Task kept = {0};
    if (profiler->wanted & (DETAIL_PROCESSES | DETAIL_THREADS))
        kept = (Task){.program = profiler_intern(profiler, task.program), .process = task.process};
    if (profiler->wanted & DETAIL_THREADS)
        kept.thread = task.thread;
    if (profiler->wanted & DETAIL_REGIONS)
        kept.region = profiler_intern(profiler, task.region);
    return tally_add(&profiler->tasks, &kept);
}

static void object_sites_clear(void *object) {
    g_array_unref(((ObjectSites *)object)->sites);
}

GArray *profiler_sites_by_object(const Profiler *profiler) {
    GArray *objects = g_array_new(false, false, sizeof(ObjectSites));
    g_array_set_clear_func(objects, object_sites_clear);
    g_autoptr(GHashTable) by_path = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i <= profiler->functions.count; i++) {
        ObjectSites object = {.path = i ? profiler_function(profiler, i - 1)->object : NULL};
        if (g_hash_table_contains(by_path, object.path))
            continue;
        object.sites = g_array_new(false, false, sizeof(SiteAddress));
        g_hash_table_insert(by_path, (char *)object.path, object.sites);
        g_array_append_val(objects, object);
    }
    for (uint32_t i = 0; i < profiler->sites.count; i++) {
        const Site *site = profiler_site(profiler, i);
        g_array_append_vals(g_hash_table_lookup(by_path, profiler_function(profiler, site->function)->object),
                            &(SiteAddress){site->address, i, site->function}, 1);
    }
    return objects;
}

bool profiler_cache_counts(const Profiler *profiler, const int64_t *costs, CacheCounts *counts) {
    /* Callgrind has the same events when it is told to simulate caches. */
    CacheColumns at =
        profiler->kind == PROFILER_CACHEGRIND ? profiler->cachegrind : find_cache_columns(profiler);
    if ((at.Ir | at.I1mr | at.ILmr | at.Dr | at.D1mr | at.DLmr | at.Dw | at.D1mw | at.DLmw) < 0)
        return false;
    *counts = (CacheCounts){costs[at.Ir],   costs[at.I1mr], costs[at.ILmr], costs[at.Dr],  costs[at.D1mr],
                            costs[at.DLmr], costs[at.Dw],   costs[at.D1mw], costs[at.DLmw]};
    return true;
}

int64_t profiler_instructions(const Profiler *profiler, const int64_t *costs) {
    int column = profiler->kind == PROFILER_CACHEGRIND  ? profiler->cachegrind.Ir
                 : profiler->kind == PROFILER_CALLGRIND ? profiler->callgrind.Ir
                                                        : -1;
    return column < 0 ? 0 : costs[column];
}

const char *profiler_counts_like(const Profiler *profiler) {
    const char *engine = profiler->setup.values[SETTING_ENGINE];
    if (!setup_engine_has(&profiler->setup, COUNTS_AS_STOCK))
        return engine ? engine : "unknown";
    return profiler_find_event(profiler, "Dr") >= 0 ? "cachegrind" : "callgrind";
}

void profiler_end_input(Profiler *profiler, unsigned detail, const Setup *recorded, const Ending *ending) {
    Setup setup = *recorded;
    setup_add_implied(&setup);
    profiler->detail &= detail;
    for (Setting setting = 0; setting < SETTING_COUNT; setting++) {
        if (setup_differs(&profiler->setup, &setup, setting)) {
            profiler->setup.values[setting] = SETTING_MIXED;
            profiler_note(profiler, "the summed profiles differ in their set-up: %s",
                          setting_names[setting].title);
        } else if (setup.values[setting]) {
            profiler->setup.values[setting] = profiler_intern(profiler, setup.values[setting]);
        }
    }
    if (ending->kind != ENDING_UNKNOWN && !ending_failed(&profiler->ending))
        profiler->ending = *ending;
    profiler->inputs++;
}

void notes_add(GArray *notes, GStringChunk *names, unsigned most, bool problem, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    unsigned alike = 0;
    FOR_EACH (const Note, note, notes)
        alike += note->problem == problem;
    const char *last = problem ? "further problems are left out" : "further notes are left out";
    Note added = {g_string_chunk_insert_const(names, alike >= most ? last : text), problem};
    FOR_EACH (const Note, note, notes)
        if (note->text == added.text)
            return;
    g_array_append_val(notes, added);
}

bool profiler_add_datum(Profiler *profiler, const Datum *datum, const int64_t size[SIZE_COLUMNS],
                        uint32_t *number) {
    *number = tally_add(&profiler->data, datum);
    int64_t *known = tally_counts(&profiler->data, *number);
    if (datum->kind != DATUM_GLOBAL)
        return counts_add(known, size, SIZE_COLUMNS);
    for (size_t column = 0; column < SIZE_COLUMNS; column++)
        known[column] = MAX(known[column], size[column]);
    return true;
}

bool profiler_add_accesses(Profiler *profiler, const Site *site, const int64_t *counts, GError **error) {
    return (counts_add(profiler->access_totals, counts, DATA_COLUMNS) &&
            counts_add(tally_at(&profiler->accesses, site), counts, DATA_COLUMNS)) ||
           REFUSE(error, "the sum of the accesses to data overflows 64 bits");
}
