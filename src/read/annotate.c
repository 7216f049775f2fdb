/* The text of callgrind_annotate, and of cg_annotate in its Perl and its Python layout. The printed total
 * stands, and what a threshold cut becomes cost that no row has. */
#include "read/read.h"

#include "base/error.h"
#include "read/raw_names.h"

#include <string.h>

/* A count, and perhaps its share or, in the Python layout, its share and the running one:
 * "1,234", ".", "1,234 ( 6.36%)" or "1,234 (6.4%, 80.1%)". */
#define SHARE "\\s*+(?:-?[\\d.]++%|n/a)"
#define COUNT "(-?\\d[\\d,]*+|\\.)(?:\\s++\\(" SHARE "(?:," SHARE ")?\\))?+\\s++"

typedef enum { PREAMBLE, BEFORE_TABLE, BEFORE_RULE, TABLE, AFTER_TABLE } Section;

typedef struct {
    Profiler *profiler;
    const FileFacts *facts;
    Section section;
    bool python;
    bool callgrind;
    Description *description;
    RawNames names;
    size_t columns[MAX_EVENTS];
    Pattern *row; /* a mark, each count, and the text */
    char *group;  /* the file whose functions the Python layout is listing */
    uint32_t task;
    int64_t unlisted[MAX_EVENTS];
    bool has_negatives;
} Reader;

static bool read_events(Reader *reader, const char *names, GError **error) {
    g_auto(GStrv) events = description_words(names);
    if (!profiler_map_events(reader->profiler, events, reader->columns, error))
        return false;
    /* "< 1,234 (5.0%)  56  a.c:" for two events. */
    g_autoptr(GString) row = g_string_new("^(<?)\\s*+");
    for (char **event = events; *event; event++)
        g_string_append(row, COUNT);
    g_string_append(row, "(.*)");
    pattern_free(reader->row);
    reader->row = pattern_fixed(row->str);
    return true;
}

/* The counts and the text of the row that has just matched. */
static char *scan_row(Reader *reader, int64_t *costs, GError **error) {
    size_t width = profiler_width(reader->profiler);
    for (size_t i = 0; i < width; i++) {
        const char *at = pattern_at(reader->row, i + 2);
        int sign = *at == '-' ? -1 : 1;
        int64_t *cost = &costs[reader->columns[i]];
        for (*cost = 0; !g_ascii_isspace(*at); at++) {
            if (g_ascii_isdigit(*at) && (__builtin_mul_overflow(*cost, 10, cost) ||
                                         __builtin_add_overflow(*cost, sign * (*at - '0'), cost)))
                return REFUSE_NULL(error, "a count overflows 64 bits; read the raw profile instead");
        }
        reader->has_negatives |= sign < 0;
    }
    return (char *)pattern_at(reader->row, width + 2);
}

static char *after_prefix(char *line, const char *prefix) {
    return g_str_has_prefix(line, prefix) ? g_strchug(line + strlen(prefix)) : NULL;
}

static bool read_preamble(Reader *reader, char *line, GError **error) {
    char *value;
    if (strcmp(line, "-- Metadata") == 0) {
        reader->python = true;
    } else if (g_str_has_prefix(line, "Profile data file '")) {
        reader->callgrind = true;
        value = g_strrstr(line, "(creator: ");
        if (value) {
            value[strcspn(value, ")")] = '\0';
            reader->names.contexts =
                description_read_creator(reader->description, reader->profiler, strchr(value, ' ') + 1);
        }
    } else if ((value = after_prefix(line, "Command:")) || (value = after_prefix(line, "Command 1:")) ||
               (value = after_prefix(line, "Profiled target:"))) {
        reader->callgrind |= *line == 'P';
        char *process = g_strrstr(value, " (PID ");
        if (process) {
            *process = '\0';
            reader->description->process = (uint32_t)g_ascii_strtoull(process + strlen(" (PID "), NULL, 10);
        }
        if (!reader->description->command)
            reader->description->command = profiler_intern(reader->profiler, value);
    } else if ((value = after_prefix(line, "Timerange: Basic block"))) {
        /* Only Callgrind writes this line, so it stands in for a creator that is missing. */
        reader->names.contexts = true;
        return *value == '0' ||
               REFUSE(error, "callgrind_annotate takes running calls for self cost in a dump that is not the "
                             "first; read the raw profile instead");
    } else if ((value = after_prefix(line, "Events shown:"))) {
        return read_events(reader, value, error);
    } else if (reader->row && strstr(line, "PROGRAM TOTALS")) {
        reader->section = BEFORE_TABLE;
        if (!pattern_match(reader->row, line))
            return REFUSE(error, "the totals do not have one count for each event shown");
        return scan_row(reader, reader->unlisted, error) != NULL;
    } else {
        description_read(reader->description, reader->profiler, line);
    }
    return true;
}

static char *decoded(const Reader *reader, const char *text) {
    char *plain = text && reader->facts->escaped ? g_uri_unescape_string(text, NULL) : NULL;
    return plain ? plain : g_strdup(text);
}

static bool add_row(Reader *reader, const char *file, const char *function, const char *object,
                    const int64_t *costs, GError **error) {
    Profiler *profiler = reader->profiler;
    g_autofree char *file_name = decoded(reader, g_str_has_prefix(file, "???") ? NULL : file);
    g_autofree char *name = decoded(reader, strcmp(function, "<unspecified>") == 0 ? "" : function);
    g_autofree char *object_name = decoded(reader, object);
    Name parsed = raw_names_read_function(&reader->names, name);
    reader->description->signs |= parsed.signs;
    Function key = {parsed.text, profiler_name(profiler, file_name), profiler_name(profiler, object_name),
                    FORM_REAL};
    for (size_t i = 0; i < profiler_width(profiler); i++)
        if (__builtin_sub_overflow(reader->unlisted[i], costs[i], &reader->unlisted[i]))
            return REFUSE(error, "the sum of the rows overflows 64 bits");
    Site site = {.file = key.file,
                 .function = tally_add(&profiler->functions, &key),
                 .stack = NO_STACK,
                 .task = reader->task};
    return facts_drop_file(reader->facts, key.file) || profiler_add_cost(profiler, &site, costs, error);
}

static bool read_row(Reader *reader, char *line, GError **error) {
    int64_t costs[MAX_EVENTS] = {0};
    if (!pattern_match(reader->row, line))
        return REFUSE(error, "'%.40s' is not a row of the table", line);
    bool opens_group = *pattern_at(reader->row, 1) == '<';
    char *text = scan_row(reader, costs, error);
    if (!text)
        return false;
    if (reader->python && !opens_group)
        return reader->group ? add_row(reader, reader->group, text, NULL, costs, error)
                             : REFUSE(error, "a function is listed under no file");
    g_clear_pointer(&reader->group, g_free);
    if (reader->python && g_str_has_suffix(text, ":")) {
        reader->group = g_strndup(text, strlen(text) - 1);
        return true;
    }
    /* With --tree, callers and callees stand around the function's own row. */
    if (reader->callgrind && (g_str_has_prefix(text, "< ") || g_str_has_prefix(text, "> ")))
        return true;
    if (reader->callgrind && g_str_has_prefix(text, "* "))
        text += strspn(text, "* ");
    /* " [/usr/lib/libc.so.6]" or " [???]", but not the ends of names such as " [clone .cold]" and " [1/2]".
     */
    Pattern *object_at_end = pattern_constant(" \\[((?:\\.{0,2}/|\\?\\?\\?|[A-Za-z]:\\\\).*)\\]$");
    g_autofree char *object = NULL;
    if (reader->callgrind && pattern_match(object_at_end, text)) {
        object = pattern_dup(object_at_end, 1);
        text[pattern_start(object_at_end, 0)] = '\0';
    }
    /* The colon between file and function, as in "a.c:f", "C:\x\a.php:A::b" and "php:internal:php::sleep". It
     * is the first lone colon that no more of a path follows. */
    Pattern *separator =
        pattern_constant("^php:internal:|(?<!:):(?!:)(?![^:(<\\[]*[/\\\\][^:]*:(?!:))|:(?=::)");
    if (!pattern_match(separator, text))
        return REFUSE(error, "'%.40s' is not of the form file:function", text);
    size_t colon = pattern_end(separator, 0) - 1;
    text[colon] = '\0';
    return add_row(reader, text, text + colon + 1, object, costs, error);
}

static bool read_line(Reader *reader, char *line, GError **error) {
    bool rule = g_str_has_prefix(line, "--------");
    switch (reader->section) {
    case PREAMBLE:
        return read_preamble(reader, line, error);
    case BEFORE_TABLE:
        if (g_str_has_suffix(line, " file:function"))
            reader->section = reader->python ? TABLE : BEFORE_RULE;
        return true;
    case BEFORE_RULE:
        reader->section = rule ? TABLE : BEFORE_RULE;
        return true;
    case TABLE:
        reader->section = rule ? AFTER_TABLE : TABLE;
        return rule || !*line || read_row(reader, line, error);
    default:
        return !g_str_has_prefix(line, "Events recorded:") ||
               REFUSE(error, "a second report follows the first; give each as a file of its own");
    }
}

static bool read_all(Reader *reader, Input *input, GError **error) {
    Profiler *profiler = reader->profiler;
    /* What follows the table repeats its costs, and quoted source can imitate any marker. It is still read,
     * so that a program that writes it to a pipe can finish. */
    for (char *line; (line = input_line(input, error));)
        if (!read_line(reader, g_strchug(line), error))
            return input_blame(input, error);
    if (input->failed)
        return false;
    if (reader->section < TABLE)
        return REFUSE(error, "the text ends before its table of functions") || input_blame(input, error);
    for (size_t i = 0; i < profiler_width(profiler); i++)
        if (reader->unlisted[i] < 0 && !reader->has_negatives)
            return REFUSE(error,
                          "%s: the rows add up to more than the total, as they do with --inclusive or "
                          "several dumps; read the raw profile instead",
                          input->name);
    if (!profiler_add_cost(profiler, NULL, reader->unlisted, error))
        return input_blame(input, error);
    Description *description = reader->description;
    if (!reader->callgrind && !description->setup.values[SETTING_ENGINE])
        description->setup.values[SETTING_ENGINE] = "cachegrind";
    description->detail = reader->facts->process ? DETAIL_PROCESSES : 0;
    return true;
}

bool annotate_read(Profiler *profiler, Input *input, const FileFacts *facts, Description *description,
                   GError **error) {
    Reader reader = {
        .profiler = profiler,
        .facts = facts,
        .description = description,
        .task = profiler_add_task(profiler, (Task){.program = facts->program, .process = facts->process})};
    raw_names_init(&reader.names, profiler, NULL, false);
    bool read = read_all(&reader, input, error);
    raw_names_clear(&reader.names);
    pattern_free(reader.row);
    g_free(reader.group);
    return read;
}
