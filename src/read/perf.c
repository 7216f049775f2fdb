#include "read/perf.h"

#include "base/error.h"
#include "base/pattern.h"
#include "read/number.h"

#include <string.h>

typedef struct {
    Function function;
    uint64_t address;
    int64_t offset; /* from the function's start; -1 if not given */
    bool inlined;
} Location;

typedef struct {
    Profiler *profiler;
    Pattern *sample;
    Pattern *location;
    GArray *chain;   /* of Location, innermost first */
    GArray *seen_in; /* for each function, the last sample whose chain had it */
    uint64_t samples;
    size_t column;
    int64_t period;
    uint32_t task;
    bool open;
    bool chained;
    bool has_event[MAX_EVENTS];
    bool in_user_space; /* an event was not kept to the kernel */
    bool in_kernel;
} Reader;

static const char *group_name(Reader *reader, char *line, size_t group) {
    line[pattern_end(reader->location, group)] = '\0';
    const char *name = pattern_at(reader->location, group);
    return strcmp(name, "[unknown]") == 0 ? NULL : profiler_name(reader->profiler, name);
}

static bool read_location(Reader *reader, char *text) {
    if (!pattern_match(reader->location, text))
        return false;
    const char *offset = pattern_at(reader->location, 3);
    Location location = {
        .address = g_ascii_strtoull(text, NULL, 16),
        .offset = offset ? g_ascii_strtoll(offset, NULL, 16) : -1,
        .function = {.name = group_name(reader, text, 2), .object = group_name(reader, text, 4)}};
    location.inlined = g_strcmp0(location.function.object, "inlined") == 0;
    if (location.inlined)
        location.function.object = NULL;
    /* Inlined code belongs to the function around it, which comes next, at the same address. */
    const Location *inner =
        reader->chain->len ? &g_array_index(reader->chain, Location, reader->chain->len - 1) : NULL;
    if (inner && inner->inlined && inner->address == location.address)
        g_array_set_size(reader->chain, reader->chain->len - 1);
    g_array_append_val(reader->chain, location);
    return true;
}

static bool was_seen(Reader *reader, uint32_t function) {
    if (function >= reader->seen_in->len)
        g_array_set_size(reader->seen_in, function + 1);
    uint64_t *last = &g_array_index(reader->seen_in, uint64_t, function);
    bool seen = *last == reader->samples;
    *last = reader->samples;
    return seen;
}

static bool end_sample(Reader *reader, GError **error) {
    if (!reader->open)
        return true;
    reader->open = false;
    Profiler *profiler = reader->profiler;
    if (!reader->chain->len)
        g_array_append_vals(reader->chain, &(Location){.offset = -1}, 1);
    Location *chain = &g_array_index(reader->chain, Location, 0);
    int64_t costs[MAX_EVENTS];
    memset(costs, 0, profiler_width(profiler) * sizeof(int64_t));
    costs[reader->column] = reader->period;

    Site site = {.stack = NO_STACK, .task = reader->task};
    for (unsigned i = reader->chain->len; i-- > 0;) {
        bool outermost = i + 1 == reader->chain->len;

        Call call = {.caller = site.function, .callee = tally_add(&profiler->functions, &chain[i].function)};
        call.reentry = was_seen(reader, call.callee);
        if (!outermost && profiler->wanted & DETAIL_CALLS &&
            !profiler_add_call(profiler, &call, costs, 0, error))
            return false;
        if (i > 0 && profiler->wanted & DETAIL_STACKS)
            site.stack = profiler_add_frame(profiler, site.stack, chain[i].function.name);
        site.function = call.callee;
    }
    if (profiler->wanted & DETAIL_ADDRESSES) {
        site.address = chain[0].address;
        *tally_at(&profiler->perf.offsets, &(Instruction){chain[0].function.object, site.address}) =
            chain[0].inlined ? -1 : chain[0].offset;
    }
    return profiler_add_cost(profiler, &site, costs, error);
}

static bool choose_event(Reader *reader, const char *event, GError **error) {
    Profiler *profiler = reader->profiler;
    int column = profiler_find_event(profiler, event);
    if (column < 0 && profiler->inputs)
        return REFUSE(error, "its event %s cannot be summed with the earlier ones", event);
    reader->column = column < 0 ? profiler_width(profiler) : (size_t)column;
    return column >= 0 || profiler_add_event(profiler, event, error);
}

static bool begin_sample(Reader *reader, char *line, GError **error) {
    const Pattern *sample = reader->sample;
    line[pattern_end(sample, 1)] = line[pattern_end(sample, 5)] = '\0';
    if (!end_sample(reader, error) || !choose_event(reader, pattern_at(sample, 5), error))
        return false;
    reader->period = 1;
    if (pattern_at(sample, 4) && !number_scan_cost(pattern_at(sample, 4), &reader->period))
        return number_refuse(pattern_at(sample, 4), "period", error);
    /* By default perf prints the thread alone. */
    const char *process = pattern_at(sample, 3) ? pattern_at(sample, 2) : "0";
    const char *thread = pattern_at(sample, pattern_at(sample, 3) ? 3 : 2);
    reader->task =
        read_task(reader->profiler, pattern_at(sample, 1), (uint32_t)g_ascii_strtoll(process, NULL, 10),
                  (uint32_t)g_ascii_strtoll(thread, NULL, 10));
    reader->open = true;
    reader->samples++;
    g_array_set_size(reader->chain, 0);
    reader->has_event[reader->column] = true;
    g_autofree char *modifiers = pattern_dup(sample, 6);
    bool everywhere = !modifiers || !strpbrk(modifiers, "uk");
    reader->in_user_space |= everywhere || strchr(modifiers, 'u');
    reader->in_kernel |= everywhere || strchr(modifiers, 'k');
    char *rest = (char *)pattern_at(sample, 7);
    /* A tracepoint, whose name has a colon, prints fields of its own here. */
    return !rest || read_location(reader, rest) || strchr(pattern_at(sample, 5), ':') ||
           REFUSE(
               error,
               "'%.40s' is not an address, a symbol and an object; use the default fields of 'perf script'",
               rest);
}

static bool read_line(Reader *reader, char *line, GError **error) {
    if (!*line || *line == '#')
        return true;
    if (*line != '\t' && pattern_match(reader->sample, line))
        return begin_sample(reader, line, error);
    if (!reader->open)
        return true;
    if (!read_location(reader, line))
        return REFUSE(error, "'%.40s' is neither a sample nor a frame of the default 'perf script' output",
                      line);
    reader->chained = true;
    return true;
}

bool perf_read(Profiler *profiler, Input *input, const Origin *origin, GError **error) {
    (void)origin;
    g_autoptr(Pattern) sample = pattern_fixed(PERF_SAMPLE);
    /* Both a C++ name and a path may hold brackets. */
    g_autoptr(Pattern) location =
        pattern_fixed("^\\s*+([0-9a-f]++) (.+?)(?:\\+0x([0-9a-f]++))? \\(((?:\\.{0,2}/|\\[).*|[^()]*+)\\)$");
    g_autoptr(GArray) chain = g_array_new(false, false, sizeof(Location));
    g_autoptr(GArray) seen_in = g_array_new(false, true, sizeof(uint64_t));
    Reader reader = {
        .profiler = profiler, .sample = sample, .location = location, .chain = chain, .seen_in = seen_in};
    if (profiler->kind != PROFILER_PERF)
        return REFUSE(error, "the samples in %s cannot be summed with the earlier files' counts",
                      input->name);
    for (char *line; (line = input_line(input, error));)
        if (!read_line(&reader, line, error))
            return input_blame(input, error);
    if (input->failed)
        return false;
    if (!end_sample(&reader, error) || (!reader.samples && !REFUSE(error, "there is no whole sample")))
        return input_blame(input, error);
    for (size_t i = 0; i < profiler_width(profiler); i++)
        if (!reader.has_event[i])
            return REFUSE(error, "%s has no %s, so it cannot be summed with the earlier files", input->name,
                          profiler_event(profiler, i)->name);
    const char *scope = !reader.in_kernel ? "user space" : !reader.in_user_space ? "the kernel" : SCOPE_WHOLE;
    unsigned detail = DETAIL_ALL & ~(unsigned)(DETAIL_LINES | DETAIL_INLINED | DETAIL_REGIONS);
    if (!reader.chained)
        detail &= ~(unsigned)(DETAIL_CALLS | DETAIL_STACKS);
    profiler_end_input(profiler, detail,
                       &(Setup){.values = {[SETTING_ENGINE] = "perf", [SETTING_SCOPE] = scope}},
                       &(Ending){0});
    return true;
}
