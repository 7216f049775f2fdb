#include "read/read.h"

#include "base/error.h"
#include "base/pattern.h"
#include "read/annotate.h"
#include "read/perf.h"
#include "read/raw.h"

#include <glib/gstdio.h>
#include <string.h>

typedef bool Reader(Profiler *profiler, Input *input, const Origin *origin, GError **error);

typedef struct {
    const char *mark;
    Reader *read;
    ProfilerKind (*kind)(const char *header); /* NULL for perf */
} Format;

/* The first line that bears one of these marks decides, so log text may come before it. */
static const Format formats[] = {
    {"^\\s*(?:events:|# callgrind format|creator: |desc: )", raw_read, raw_kind},
    {"^\\s*(?:Events recorded:|Profile data file '|-- Metadata)", annotate_read, annotate_kind},
    {PERF_SAMPLE, perf_read, NULL},
};

static const Format *detect_in_block(Input *input, Pattern **marks) {
    for (const char *line = input->at; line < input->end;) {
        const char *end = rawmemchr(line, '\n');
        size_t length = MIN((size_t)(end - line), 1024);
        for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
            if (pattern_match_bytes(marks[i], line, length))
                return &formats[i];
        line = end + 1;
    }
    return NULL;
}

/* A header can straddle two blocks of a long log, so its lines before the mark must be ones that a reader
 * can do without. */
static const Format *detect(Input *input, GError **error) {
    g_autoptr(GPtrArray) marks = g_ptr_array_new_with_free_func((GDestroyNotify)pattern_free);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        g_ptr_array_add(marks, pattern_fixed(formats[i].mark));
    while (input->bytes <= MAX_LINE_BYTES && input_fill(input, error)) {
        const char *return_only = input->unterminated && input->line == 0
                                      ? memchr(input->at, '\r', (size_t)(input->end - input->at))
                                      : NULL;
        if (return_only && return_only[1] != '\n') {
            (void)REFUSE(error,
                         "%s:1: its lines end in carriage returns alone; convert them with tr '\\r' '\\n'",
                         input->name);
            return NULL;
        }
        const Format *format = detect_in_block(input, (Pattern **)marks->pdata);
        if (format)
            return format;
        while (input->at < input->end)
            input_line(input, NULL);
    }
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
    return NULL;
}

/* The first file creates the sum, so its header decides the kind. */
static bool add_file(Profiler **sum, unsigned wanted, const char *path, const Origin *origin,
                     GError **error) {
    g_autoptr(Input) input = input_open(path, error);
    if (!input)
        return false;
    input->progress = origin->progress;
    const Format *format = detect(input, error);
    if (!format)
        return false;
    if (!*sum) {
        g_autofree char *header = g_strndup(input->at, (size_t)(input->end - input->at));
        *sum = profiler_new(format->kind ? format->kind(header) : PROFILER_PERF, wanted);
    }
    if (input->modified && (!(*sum)->taken || input->modified < (*sum)->taken))
        (*sum)->taken = input->modified;
    return format->read(*sum, input, origin, error);
}

bool read_file(Profiler *profiler, const char *path, const Origin *origin, GError **error) {
    return add_file(&profiler, profiler->wanted, path, origin, error);
}

/* Callgrind's --separate-threads leaves NAME empty beside NAME-01, and a shell pattern brings both. */
static bool is_thread_base(const char *path, GHashTable *all) {
    g_autofree char *first_thread = g_strconcat(path, "-01", NULL);
    GStatBuf status;
    return g_hash_table_contains(all, first_thread) && g_stat(path, &status) == 0 && status.st_size == 0;
}

Profiler *read_files(char *const *paths, size_t count, unsigned wanted, ReadProgress progress,
                     GError **error) {
    g_autoptr(Profiler) profiler = NULL;
    g_autoptr(GHashTable) all = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < count; i++)
        g_hash_table_add(all, paths[i]);
    for (size_t i = 0; i < count; i++)
        if (!is_thread_base(paths[i], all) &&
            !add_file(&profiler, wanted, paths[i], &(Origin){.progress = progress}, error))
            return NULL;
    return g_steal_pointer(&profiler);
}

char *read_program_of(const char *command) {
    return command ? g_strndup(command, strcspn(command, " \t")) : NULL;
}

void read_set_command(Profiler *profiler, const char *command) {
    if (profiler->command || !command || !*command)
        return;
    g_autofree char *program = read_program_of(command);
    profiler->command = profiler_intern(profiler, command);
    if (!profiler->program)
        profiler->program = profiler_intern(profiler, program);
}

uint32_t read_task(Profiler *profiler, const char *program, uint32_t process, uint32_t thread) {
    return profiler_add_task(profiler, (Task){.program = program, .process = process, .thread = thread});
}
