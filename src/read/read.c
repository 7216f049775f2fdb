#include "read/read.h"

#include "base/error.h"
#include "read/forks.h"
#include "read/function_names.h"

#include <glib/gstdio.h>

typedef struct {
    const char *mark;
    FormatReader *read;
    ProfilerKind kind; /* but a raw file's dialect gives its own */
} InputFormat;

/* The first line that bears one of these marks decides, so log text may come before it. */
static const InputFormat input_formats[] = {
    /* "events: Ir" */
    {"^\\s*(?:events:|# callgrind format|creator: |desc: )", raw_read, PROFILER_CALLGRIND},
    /* "Profile data file 'callgrind.out.7' (creator: callgrind-3.19.0)" */
    {"^\\s*(?:Profile data file '|Profiled target:)", annotate_read, PROFILER_CALLGRIND},
    /* "Events recorded:  Ir" */
    {"^\\s*(?:Events recorded:|-- Metadata)", annotate_read, PROFILER_CACHEGRIND},
    {PERF_TIMED_SAMPLE, perf_read, PROFILER_PERF},
    /* A sample without a time looks like log text, so its location is the mark: " 55a0 zip+0x1 (/bin/gzip)".
     */
    {"(?:^|:)\\s++[0-9a-f]++ (?:.+\\+0x[0-9a-f]++|\\[unknown\\]) \\(.+\\)\\s*$", perf_read, PROFILER_PERF},
};

static const InputFormat *find_mark(const char *line, const char *last) {
    while (line < last) {
        const char *end = rawmemchr(line, '\n');
        for (size_t i = 0; i < G_N_ELEMENTS(input_formats); i++)
            if (pattern_match_bytes(pattern_constant(input_formats[i].mark), line,
                                    MIN((size_t)(end - line), 1024)))
                return &input_formats[i];
        line = end + 1;
    }
    return NULL;
}

static void refuse_unknown(const Input *input, GError **error) {
    if (input->failed && input->filled >= 8 && memcmp(input->buffer, "PERFILE2", 8) == 0) {
        g_clear_error(error);
        (void)REFUSE(error, "%s is perf's binary data; use: perf script -i %s | cprof report -", input->name,
                     input->name);
    } else if (!input->failed && !input->bytes) {
        (void)REFUSE(error, "%s is empty; Valgrind leaves such a file when its program is killed",
                     input->name);
    } else if (!input->failed) {
        (void)REFUSE(error,
                     "%s:1: not a profile: it has no 'events:' line, annotate table or 'perf script' sample",
                     input->name);
    }
}

/* Consumes nothing before the mark, which may be in the middle of a header. */
static const InputFormat *detect(Input *input, GError **error) {
    for (size_t searched = 0; input->bytes <= MAX_LINE_BYTES; searched = (size_t)(input->end - input->at)) {
        if (!input_read_ahead(input, error)) {
            /* A last line that has no newline comes only after the others have gone. */
            for (searched = 0; input->at < input->end;)
                input_line(input, NULL);
            if (!input_fill(input, error))
                break;
        }
        const char *return_only = input->unterminated && input->line == 0
                                      ? memchr(input->at, '\r', (size_t)(input->end - input->at))
                                      : NULL;
        if (return_only && return_only[1] != '\n')
            return REFUSE_NULL(
                error, "%s:1: its lines end in carriage returns alone; convert them with tr '\\r' '\\n'",
                input->name);
        const InputFormat *format = find_mark(input->at + searched, input->end);
        if (!format)
            continue;
        /* A raw file's dialect shows in its header, which a long command line stretches. */
        while (format->read == raw_read && input->bytes <= MAX_LINE_BYTES &&
               !memmem(input->at, (size_t)(input->end - input->at), "events:", strlen("events:")) &&
               input_read_ahead(input, error))
            continue;
        return input->failed ? NULL : format;
    }
    refuse_unknown(input, error);
    return NULL;
}

static bool read_input(Profiler *profiler, FormatReader *read, Input *input, const FileFacts *facts,
                       Description *description, GError **error) {
    bool whole = read(profiler, input, facts, description, error);
    if (description->format > SAVED_FORMAT) {
        g_clear_error(error);
        return REFUSE(error, "%s was saved by a newer cprof, in format %u; this one reads up to format %d",
                      input->name, description->format, SAVED_FORMAT);
    }
    if (!whole)
        return false;
    if (description->format == 1)
        description->lacks |= DETAIL_INLINED | DETAIL_REGIONS;
    if (!description->has_data)
        description->lacks |= DETAIL_DATA;
    if (input->modified && (!profiler->taken || input->modified < profiler->taken))
        profiler->taken = input->modified;
    profiler_end_input(profiler, description->detail & ~description->lacks, &description->setup,
                       &description->ending);
    return true;
}

/* The first file creates the sum, so its header decides the kind. */
static bool add_file(Profiler **sum, unsigned wanted, const char *path, const FileFacts *facts,
                     Description *description, GError **error) {
    g_autoptr(Input) input = input_open(path, error);
    if (!input)
        return false;
    input->progress = facts->progress;
    const InputFormat *format = detect(input, error);
    if (!format)
        return false;
    ProfilerKind kind = format->read == raw_read && !facts->process ? raw_kind(input) : format->kind;
    if (!*sum)
        *sum = profiler_new(kind, wanted);
    if ((kind == PROFILER_PERF) != profiler_is_sampled(*sum))
        return REFUSE(error, "%s cannot be summed with the earlier files, as only some are perf's samples",
                      input->name);
    return read_input(*sum, format->read, input, facts, description, error);
}

bool read_file(Profiler *profiler, const char *path, const FileFacts *facts, GError **error) {
    return add_file(&profiler, profiler->wanted, path, facts, &(Description){0}, error);
}

bool read_annotate_text(Profiler *profiler, Input *input, const FileFacts *facts, GError **error) {
    return read_input(profiler, annotate_read, input, facts, &(Description){0}, error);
}

/* "a + b + c + 4 more", with each name once. NULL if no file has a name. */
static const char *name_sum(Profiler *sum, const GArray *summands, bool with_arguments) {
    enum { MOST_NAMES = 3 };
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    FOR_EACH (const Summand, summand, summands) {
        const Description *description = &summand->description;
        g_autofree char *program = description_program(description);
        const char *name = profiler_name(sum, with_arguments ? description->command : program);
        if (g_hash_table_add(seen, (char *)name) && g_hash_table_size(seen) <= MOST_NAMES)
            g_string_append_printf(text, "%s%s", text->len ? " + " : "", name ? name : "unnamed");
    }
    unsigned count = g_hash_table_size(seen);
    if (count > MOST_NAMES)
        g_string_append_printf(text, " + %u more", count - MOST_NAMES);
    return count == 1 && g_hash_table_contains(seen, NULL) ? NULL : profiler_intern(sum, text->str);
}

/* Callgrind's --separate-threads leaves NAME empty beside NAME-01, and a shell pattern brings both. */
static bool is_thread_base(const char *path, GHashTable *all) {
    g_autofree char *first_thread = g_strconcat(path, "-01", NULL);
    GStatBuf status;
    return g_hash_table_contains(all, first_thread) && g_stat(path, &status) == 0 && status.st_size == 0;
}

Profiler *read_files(char *const *paths, size_t count, unsigned wanted, ReadProgress progress,
                     GError **error) {
    g_autoptr(Profiler) sum = NULL;
    g_autoptr(GArray) summands = g_array_new(false, false, sizeof(Summand));
    g_autoptr(GHashTable) all = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < count; i++)
        g_hash_table_add(all, paths[i]);
    for (size_t i = 0; i < count; i++) {
        if (is_thread_base(paths[i], all))
            continue;
        Summand summand = {.path = paths[i]};
        int64_t before = sum ? sum->gains[0] : 0;
        if (!add_file(&sum, wanted, paths[i], &(FileFacts){.progress = progress}, &summand.description,
                      error))
            return NULL;
        summand.total = sum->gains[0] - before;
        g_array_append_val(summands, summand);
    }
    g_assert(sum);
    sum->command = name_sum(sum, summands, true);
    sum->program = name_sum(sum, summands, false);
    forks_check_sum(sum, summands);
    return function_names_settle(sum, error) ? g_steal_pointer(&sum) : NULL;
}
