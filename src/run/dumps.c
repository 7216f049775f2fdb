#include "run/dumps.h"

#include "base/pattern.h"
#include "base/text.h"
#include "run/callgrind.h"
#include "run/engines.h"
#include "run/log.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <string.h>
#include <sys/statvfs.h>

/* The time that one process spent in one image. */
typedef struct {
    uint32_t process;
    const char *program;
    const char *log;
    bool forked;       /* it began with a fork, not an exec */
    bool exec_follows; /* the process goes on in a later image */
    bool threads_before_fork;
    GArray *dumps;
} Stay;

typedef struct {
    Survey *survey;
    const char *run;
    const Request *request;
    const Outcome *outcome;
    GPtrArray *stays;   /* in the order of their images */
    GHashTable *latest; /* process to its last Stay */
    GString *left_out;  /* forked children that cannot be counted */
    unsigned left_out_count;
} Surveyor;

static void note(Survey *survey, bool problem, const char *text) {
    g_array_append_vals(survey->notes, &(Note){text, problem}, 1);
}

static void gap(Survey *survey, const char *text) {
    survey->complete = false;
    note(survey, true, text);
}

static void fail(Survey *survey, const char *text) {
    survey->failure = survey->failure ? survey->failure : text;
    gap(survey, text);
}

static void stay_free(void *data) {
    Stay *stay = data;
    g_array_unref(stay->dumps);
    g_free(stay);
}

static int by_name(const void *a, const void *b) {
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static GPtrArray *list_folder(const char *path) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, by_name);
    return names;
}

static uint32_t group_number(const Pattern *pattern, size_t group, uint32_t otherwise) {
    return pattern_at(pattern, group) ? (uint32_t)g_ascii_strtoull(pattern_at(pattern, group), NULL, 10)
                                      : otherwise;
}

static Stay *stay_of(Surveyor *surveyor, GHashTable *stays, uint32_t process, const char *program,
                     bool forked) {
    Stay *stay = g_hash_table_lookup(stays, GUINT_TO_POINTER(process));
    if (stay)
        return stay;
    stay = g_new(Stay, 1);
    *stay = (Stay){.process = process,
                   .program = program,
                   .forked = forked,
                   .dumps = g_array_new(false, false, sizeof(Dump))};
    Stay *earlier = g_hash_table_lookup(surveyor->latest, GUINT_TO_POINTER(process));
    if (earlier && !forked)
        earlier->exec_follows = true;
    g_hash_table_insert(stays, GUINT_TO_POINTER(process), stay);
    g_hash_table_insert(surveyor->latest, GUINT_TO_POINTER(process), stay);
    g_ptr_array_add(surveyor->stays, stay);
    return stay;
}

static void list_image(Surveyor *surveyor, const char *name, Pattern *file_name) {
    g_autofree char *image = g_build_filename(surveyor->run, name, NULL);
    g_autofree char *link = g_build_filename(image, "program", NULL);
    g_autofree char *target = g_file_read_link(link, NULL);
    const char *program = text_keep(surveyor->survey->strings, "%s", target ? target : "a program");
    g_autoptr(GPtrArray) files = list_folder(image);
    uint32_t owner = (uint32_t)g_ascii_strtoull(strchr(name, '-') + 1, NULL, 10);
    if (!owner) {
        /* A wrapper script around Valgrind may start it as a child. */
        g_autofree char *log = g_strdup_printf("log.%d", surveyor->outcome->pid);
        bool direct = g_ptr_array_find_with_equal_func(files, log, g_str_equal, NULL);
        owner = !direct && files->len && pattern_match(file_name, files->pdata[0])
                    ? group_number(file_name, 2, 0)
                    : (uint32_t)surveyor->outcome->pid;
    }
    g_autoptr(GHashTable) stays = g_hash_table_new(NULL, NULL);
    unsigned first = surveyor->stays->len;
    bool threads = false;
    stay_of(surveyor, stays, owner, program, false);
    for (unsigned i = 0; i < files->len; i++) {
        if (!pattern_match(file_name, files->pdata[i]))
            continue;
        Dump dump = {text_keep(surveyor->survey->strings, "%s/%s", image, (const char *)files->pdata[i]),
                     NULL, group_number(file_name, 2, 0), group_number(file_name, 3, FINAL_DUMP),
                     group_number(file_name, 4, 0)};
        Stay *stay = stay_of(surveyor, stays, dump.process, program, dump.process != owner);
        GStatBuf status;
        if (*pattern_at(file_name, 1) == 'l')
            stay->log = dump.path;
        else if (g_stat(dump.path, &status) == 0 && status.st_size > 0)
            g_array_append_val(stay->dumps, dump);
        threads |= dump.process == owner && dump.thread > 1;
    }
    for (unsigned i = first; i < surveyor->stays->len; i++)
        ((Stay *)surveyor->stays->pdata[i])->threads_before_fork = threads;
}

static int in_dump_order(const void *a, const void *b) {
    const Dump *one = a;
    const Dump *other = b;
    if (one->number != other->number)
        return one->number < other->number ? -1 : 1;
    return (one->thread > other->thread) - (one->thread < other->thread);
}

static void leave_out(Surveyor *surveyor, const Stay *stay) {
    if (++surveyor->left_out_count <= 5)
        g_string_append_printf(surveyor->left_out, "%s%u of %s", surveyor->left_out->len ? ", " : "",
                               stay->process, stay->program);
    else if (surveyor->left_out_count == 6)
        g_string_append(surveyor->left_out, " and more");
}

/* A forked child starts with its parent's counts, except under the fast engine. */
static void take_dumps(Surveyor *surveyor, const Stay *stay) {
    Handover handover = surveyor->request->engine->handover;
    const Dump *dumps = (const Dump *)(void *)stay->dumps->data;
    bool inherits = stay->forked && handover != HANDOVER_EXACT && stay->dumps->len;
    if (inherits && callgrind_trigger(dumps->path) != TRIGGER_STARTS_CHILD) {
        leave_out(surveyor, stay);
        return;
    }
    const Stay *last = g_hash_table_lookup(surveyor->latest, GUINT_TO_POINTER(stay->process));
    for (unsigned i = inherits; i < stay->dumps->len; i++) {
        Dump dump = dumps[i];
        dump.program = last->program;
        /* When threads are dumped apart, only the forking one sheds what it inherited. */
        if (inherits && stay->threads_before_fork && dump.thread != dumps[0].thread)
            gap(surveyor->survey,
                text_keep(surveyor->survey->strings,
                          "other threads of process %u are left out: with --by thread, Callgrind "
                          "cannot tell them from the threads of its parent",
                          stay->process));
        else
            g_array_append_val(surveyor->survey->dumps, dump);
    }
}

static bool disk_is_full(const char *path) {
    struct statvfs disk;
    return statvfs(path, &disk) == 0 && disk.f_blocks && disk.f_bavail * disk.f_bsize < (64U << 10);
}

static bool started_threads(const Stay *stay) {
    for (unsigned i = 0; i < stay->dumps->len; i++)
        if (callgrind_trigger(g_array_index(stay->dumps, Dump, i).path) == TRIGGER_PRECEDES_THREAD)
            return true;
    return false;
}

/* Explains a stay that does not end in a final dump. */
static void explain_end(Surveyor *surveyor, const Stay *stay, bool is_program) {
    Survey *survey = surveyor->survey;
    const Request *request = surveyor->request;
    const Ending *ending = &surveyor->outcome->ending;
    const Dump *last = stay->dumps->len ? &g_array_index(stay->dumps, Dump, stay->dumps->len - 1) : NULL;
    bool dumped_for_exec = last && (request->engine->handover == HANDOVER_EXACT ||
                                    callgrind_trigger(last->path) == TRIGGER_PRECEDES_EXEC);
    bool unseen_exec = dumped_for_exec || request->engine->handover == HANDOVER_LOST;
    bool killed = is_program && ending->kind == ENDING_SIGNAL && ending->number == SIGKILL;
    if (dumped_for_exec && request->engine->handover == HANDOVER_TRIGGERS &&
        request->recorded & DETAIL_THREADS && started_threads(stay))
        gap(survey, text_keep(survey->strings,
                              "what the other threads of %s did before its exec is lost, as Callgrind keeps "
                              "it only without --by thread",
                              stay->program));
    if (disk_is_full(surveyor->run))
        fail(survey,
             text_keep(
                 survey->strings,
                 "Valgrind could not write its profile: no space is left in %s; set TMPDIR to another folder",
                 g_get_tmp_dir()));
    else if (stay->exec_follows && request->engine->handover == HANDOVER_LOST && stay->forked)
        note(survey, false,
             "Cachegrind counts each child from its exec; --engine callgrind or fast counts what comes "
             "before");
    else if (stay->exec_follows && request->engine->handover == HANDOVER_LOST)
        note(survey, false,
             text_keep(
                 survey->strings, "Cachegrind counts from the exec of %s, leaving out %s before it",
                 ((Stay *)g_hash_table_lookup(surveyor->latest, GUINT_TO_POINTER(stay->process)))->program,
                 stay->program));
    else if (stay->exec_follows && !dumped_for_exec)
        gap(survey, text_keep(survey->strings,
                              "the work of %s before its exec is lost, as it has no function named execve; "
                              "--engine fast counts it",
                              stay->program));
    else if (stay->exec_follows)
        return;

    else if (killed)
        gap(survey,
            text_keep(survey->strings,
                      "SIGKILL, which is also how the kernel ends a program that is out of memory, left "
                      "Valgrind no time to write the counts of %s",
                      stay->program));
    else if (unseen_exec && request->no_children && stay->log)
        gap(survey, text_keep(survey->strings,
                              "%s replaced itself with another program, which --no-children does not follow",
                              stay->program));
    else if (unseen_exec && request->skipped->len && stay->log)
        note(survey, false,
             dumped_for_exec ? "programs that match --skip-child ran uncounted"
                             : text_keep(survey->strings,
                                         "a process of %s is uncounted: it ran a program that matches "
                                         "--skip-child, or was killed, which Cachegrind cannot tell apart",
                                         stay->program));
    else if (strcmp(stay->program, "/proc/self/exe") == 0)
        fail(survey, "the program ran /proc/self/exe, which under Valgrind is Valgrind itself; have it run "
                     "the path that the link names");
    else if (is_program && !ending->stopped)
        fail(survey,
             text_keep(survey->strings, "Valgrind ended without writing a profile of %s", stay->program));
    else
        gap(survey, text_keep(survey->strings, "process %u of %s left no counts; it was probably killed",
                              stay->process, stay->program));
}

static void examine(Surveyor *surveyor, Stay *stay, bool is_program) {
    Survey *survey = surveyor->survey;
    g_autoptr(Input) input = stay->log ? input_open(stay->log, NULL) : NULL;
    g_auto(Log) log;
    log_read(&log, input);
    survey->started |= input != NULL;
    if (log.version)
        survey->version = text_keep(survey->strings, "%s", log.version);
    if (log.refused)
        fail(survey,
             text_keep(
                 survey->strings,
                 "Valgrind cannot follow %s, which is setuid, setgid or has capabilities, so it did not run; "
                 "add --skip-child '%s'",
                 log.refused, log.refused));
    if (log.hint && !log.failure)
        note(survey, false, text_keep(survey->strings, "%s: %s", stay->program, log.hint));
    /* A program may also try an instruction, and go on without it. */
    if (log.unsupported && log.signal)
        gap(survey, text_keep(survey->strings, "%s: %s", stay->program, log.unsupported));
    else if (log.signal && !is_program && !surveyor->outcome->ending.stopped &&
             !surveyor->outcome->stragglers)
        note(survey, false,
             text_keep(survey->strings, "a child, %s, was killed by %s", stay->program, log.signal));
    g_array_sort(stay->dumps, in_dump_order);
    take_dumps(surveyor, stay);
    if (log.failure)
        fail(survey, text_keep(survey->strings, "%s: %s", stay->program, log.failure));
    else if (!stay->dumps->len || g_array_index(stay->dumps, Dump, stay->dumps->len - 1).number != FINAL_DUMP)
        explain_end(surveyor, stay, is_program);
}

Survey *survey_new(const char *run, const Request *request, const Outcome *outcome) {
    Survey *survey = g_new(Survey, 1);
    *survey = (Survey){.dumps = g_array_new(false, false, sizeof(Dump)),
                       .notes = g_array_new(false, false, sizeof(Note)),
                       .complete = true,
                       .strings = g_string_chunk_new(1 << 12)};
    g_autoptr(GPtrArray) stays = g_ptr_array_new_with_free_func(stay_free);
    g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) left_out = g_string_new(NULL);
    Surveyor surveyor = {survey, run, request, outcome, stays, latest, left_out, 0};
    g_autoptr(Pattern) file_name = pattern_fixed("^(log|out)\\.(\\d+)(?:\\.(\\d+))?(?:-(\\d+))?$");
    g_autoptr(GPtrArray) images = list_folder(run);
    for (unsigned i = 0; i < images->len; i++)
        if (g_ascii_isdigit(*(const char *)images->pdata[i]))
            list_image(&surveyor, images->pdata[i], file_name);
    for (unsigned i = 0; i < stays->len; i++) {
        Stay *stay = stays->pdata[i];
        bool is_program = stay->process == ((const Stay *)stays->pdata[0])->process;
        if (is_program || !request->no_children)
            examine(&surveyor, stay, is_program);
    }
    if (surveyor.left_out_count)
        gap(survey,
            text_keep(
                survey->strings,
                "%s cannot separate a child's counts from its parent's after %s, so it left out process %s; "
                "%s",
                request->engine->title,
                request->engine->handover == HANDOVER_LOST ? "a fork" : "a fork that no named function made",
                left_out->str,
                request->engine->handover == HANDOVER_LOST ? "--engine callgrind or fast counts it"
                                                           : "--engine fast counts it"));
    if (disk_is_full(run) && !survey->failure)
        note(survey, true,
             text_keep(survey->strings, "no space is left in %s; set TMPDIR to another folder",
                       g_get_tmp_dir()));
    return survey;
}

void survey_free(Survey *survey) {
    g_array_unref(survey->dumps);
    g_array_unref(survey->notes);
    g_string_chunk_free(survey->strings);
    g_free(survey);
}
