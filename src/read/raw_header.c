#include "read/raw_header.h"

#include "base/error.h"
#include "base/pattern.h"

#include <string.h>

static void default_positions(RawHeader *header) {
    header->positions = 1;
    header->line_at = 0;
    header->address_at = MAX_POSITIONS;
}

void raw_header_init(RawHeader *header) {
    *header = (RawHeader){.meanings = g_array_new(false, false, sizeof(Event))};
    default_positions(header);
}

void raw_header_clear(RawHeader *header) {
    g_array_unref(header->meanings);
}

static bool read_positions(RawHeader *header, const char *value, GError **error) {
    g_auto(GStrv) words = description_words(value);
    size_t count = g_strv_length(words);
    if (count == 0 || count > MAX_POSITIONS)
        return REFUSE(error, "'positions:' takes one to three of instr, bb and line");
    header->positions = count;
    header->address_at = header->line_at = MAX_POSITIONS;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(words[i], "line") == 0)
            header->line_at = i;
        else if (strcmp(words[i], "instr") == 0 || strcmp(words[i], "addr") == 0)
            header->address_at = i;
        else if (strcmp(words[i], "bb") != 0)
            return REFUSE(error, "'%.40s' is not a kind of position", words[i]);
    }
    return true;
}

static bool add_once(GArray *events, const Event *event, GError **error) {
    for (unsigned i = 0; i < events->len; i++)
        if (g_array_index(events, Event, i).name == event->name)
            return g_array_index(events, Event, i).formula == event->formula ||
                   REFUSE(error, "%s was defined otherwise before", event->name);
    if (events->len == MAX_EVENTS)
        return REFUSE(error, "there are more than %d 'event:' lines", MAX_EVENTS);
    g_array_append_vals(events, event, 1);
    return true;
}

static bool read_event(RawHeader *header, Profiler *profiler, const char *value, GError **error) {
    g_autoptr(Pattern) form = pattern_fixed("^([^\\s=:]++)\\s*+(?:=\\s*+([^:]*+))?(?::\\s*+(.*))?$");
    if (!pattern_match(form, value))
        return true;
    g_autofree char *name = pattern_dup(form, 1);
    g_autofree char *formula = pattern_dup(form, 2);
    Event event = {.name = profiler_intern(profiler, name),
                   .meaning = profiler_intern(profiler, pattern_at(form, 3)),
                   .formula = formula ? profiler_intern(profiler, g_strchomp(formula)) : NULL};
    return add_once(formula ? profiler->derived : header->meanings, &event, error);
}

bool raw_header_read(RawHeader *header, Profiler *profiler, const char *key, char *value, GError **error) {
    if (strcmp(key, "desc") == 0) {
        description_read(&header->description, profiler, value);
    } else if (strcmp(key, "cmd") == 0) {
        header->command = header->command ? header->command : profiler_intern(profiler, value);
    } else if (strcmp(key, "event") == 0) {
        return read_event(header, profiler, value, error);
    } else if (strcmp(key, "positions") == 0) {
        header->foreign = true;
        return read_positions(header, value, error);
    } else if (strcmp(key, "creator") == 0) {
        header->foreign = true;
        header->by_callgrind |= description_read_creator(&header->description, profiler, value);
    } else if (strcmp(key, "version") == 0) {
        header->foreign = true;
        default_positions(header);
    } else if (strcmp(key, "pid") == 0) {
        header->process = (uint32_t)g_ascii_strtoull(value, NULL, 10);
    } else if (strcmp(key, "thread") == 0) {
        header->thread = (uint32_t)g_ascii_strtoull(value, NULL, 10);
    }
    return true;
}

void raw_header_name_events(const RawHeader *header, Profiler *profiler) {
    for (unsigned i = 0; i < header->meanings->len; i++) {
        const Event *named = &g_array_index(header->meanings, Event, i);
        int column = profiler_find_event(profiler, named->name);
        if (column >= 0)
            profiler_event(profiler, (size_t)column)->meaning = named->meaning;
    }
}
