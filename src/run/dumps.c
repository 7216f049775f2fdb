#include "run/dumps.h"

#include "base/error.h"
#include "base/text.h"
#include "read/engine_dump.h"
#include "read/read.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

static Dump *dump_at(const Execution *execution, unsigned index) {
    return &g_array_index(execution->dumps, Dump, index);
}

const Dump *execution_last_dump(const Execution *execution) {
    return execution->dumps->len ? dump_at(execution, execution->dumps->len - 1) : NULL;
}

unsigned execution_count_dumps(const Execution *execution, Trigger trigger) {
    unsigned count = 0;
    for (unsigned i = 0; i < execution->dumps->len; i++)
        count += dump_at(execution, i)->header.trigger == trigger;
    return count;
}

static void execution_free(void *data) {
    Execution *execution = data;
    g_array_unref(execution->log);
    g_array_unref(execution->dumps);
    g_free(execution);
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

static uint32_t number_or(const char *digits, uint32_t otherwise) {
    return digits ? (uint32_t)g_ascii_strtoull(digits, NULL, 10) : otherwise;
}

/* `known` maps a pid to its Execution in this folder. `first` is NULL for the one that made the folder. */
static Execution *execution_of(Dumps *dumps, GHashTable *known, uint32_t pid, const char *folder,
                               Execution *first) {
    Execution *execution = g_hash_table_lookup(known, GUINT_TO_POINTER(pid));
    if (execution)
        return execution;
    g_autofree char *log_path = g_strdup_printf("%s/log.%u", folder, pid % DUMP_NUMBER_STEP);
    g_autoptr(Input) log = input_open(log_path, NULL);
    g_autofree char *link = g_build_filename(folder, "program", NULL);
    g_autofree char *program = g_file_read_link(link, NULL);
    execution = g_new(Execution, 1);
    *execution =
        (Execution){.folder = folder,
                    .program = g_string_chunk_insert_const(dumps->texts, program ? program : "a program"),
                    .pid = pid,
                    .first = first ? first : execution,
                    .log = log_read(log, dumps->texts),
                    .dumps = g_array_new(false, false, sizeof(Dump))};
    execution->first->forks += first != NULL;
    g_hash_table_insert(known, GUINT_TO_POINTER(pid), execution);
    g_ptr_array_add(dumps->executions, execution);
    return execution;
}

/* The fast engine adds to one file, whose end tells how far the process came. */
static void describe_end(Dump *dump) {
    int end = engine_dump_end(dump->path);
    dump->number = end == DUMP_AT_EXIT ? FINAL_DUMP : 1;
    dump->header.trigger = end == DUMP_AT_EXEC ? TRIGGER_PRECEDES_EXEC : TRIGGER_OTHER;
}

static void list_executions(Dumps *dumps, const char *folder, Pattern *file_name, const Request *request,
                            uint32_t started) {
    g_autoptr(GPtrArray) files = list_folder(folder);
    uint32_t pid = number_or(strrchr(folder, '-') + 1, 0);
    if (!pid) {
        /* A wrapper script around Valgrind may start it as a child. */
        g_autofree char *log = g_strdup_printf("log.%u", started);
        bool direct = g_ptr_array_find_with_equal_func(files, log, g_str_equal, NULL);
        pid = !direct && files->len && pattern_match(file_name, files->pdata[0])
                  ? number_or(pattern_at(file_name, 2), 0)
                  : started;
    }
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    Execution *first = execution_of(dumps, known, pid, folder, NULL);
    for (unsigned i = 0; i < files->len; i++) {
        if (!pattern_match(file_name, files->pdata[i]))
            continue;
        uint32_t owner = number_or(pattern_at(file_name, 2), 0);
        if (request->no_children && owner != pid)
            continue;
        Execution *execution = execution_of(dumps, known, owner, folder, first);
        Dump dump = {.path = text_keep(dumps->texts, "%s/%s", folder, (const char *)files->pdata[i]),
                     .number = number_or(pattern_at(file_name, 3), FINAL_DUMP),
                     .thread = number_or(pattern_at(file_name, 4), 0)};
        GStatBuf status;
        if (!pattern_at(file_name, 1) || g_stat(dump.path, &status) != 0 || status.st_size == 0)
            continue;
        if (request->engine->handover == HANDOVER_TRIGGERS)
            dump.header = callgrind_read_header(dump.path);
        else if (request->engine->handover == HANDOVER_EXACT)
            describe_end(&dump);
        dump.text = dump.path;
        g_array_append_val(execution->dumps, dump);
    }
}

static int in_dump_order(const void *a, const void *b) {
    const Dump *one = a;
    const Dump *other = b;
    int order = COMPARE(one->number, other->number);
    return order ? order : COMPARE(one->thread, other->thread);
}

/* Links each exec to the execution that made it: one of the same pid that wrote no final dump. Pid namespaces
 * and long runs give one pid to several processes, which get different numbers here. */
static void link_processes(const GPtrArray *executions) {
    g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL);
    FOR_EACH_POINTER (Execution, execution, executions) {
        g_array_sort(execution->dumps, in_dump_order);
        execution->process = execution->pid % DUMP_NUMBER_STEP;
        for (Execution *earlier;
             (earlier = g_hash_table_lookup(latest, GUINT_TO_POINTER(execution->process)));
             execution->process += DUMP_NUMBER_STEP) {
            const Dump *last = execution_last_dump(earlier);
            if (execution->first == execution && (!last || last->number != FINAL_DUMP)) {
                earlier->next = execution;
                break;
            }
        }
        g_hash_table_insert(latest, GUINT_TO_POINTER(execution->process), execution);
    }
}

/* Whether the parent's last dump before this child's first one came just before its call of clone. */
static bool follows_clone(const Dumps *dumps, const Execution *child) {
    uint32_t pid = number_or(log_find(child->log, LOG_PARENT), 0);
    FOR_EACH_POINTER (const Execution, parent, dumps->executions)
        for (unsigned at = 0; parent->first == child->first && parent->pid == pid && at < parent->dumps->len;
             at++)
            if (dump_at(parent, at)->header.to == dump_at(child, 0)->header.from)
                return dump_at(parent, at)->header.trigger == TRIGGER_PRECEDES_CLONE;
    return false;
}

static void drop(Dump *dump) {
    dump->path = NULL;
}

/* A forked child starts with the counts that its parent had not yet dumped. */
static void drop_inherited(const Dumps *dumps, Execution *child) {
    Dump *first = dump_at(child, 0);
    if (first->header.trigger == TRIGGER_STARTS_CHILD)
        drop(first);
    else
        child->mixed_with_parent = !follows_clone(dumps, child);
    /* When threads are dumped apart, only the one that forked sheds what it inherited. */
    bool parent_has_threads = false;
    for (unsigned i = 0; i < child->first->dumps->len; i++)
        parent_has_threads |= dump_at(child->first, i)->thread > 1;
    for (unsigned i = 0; i < child->dumps->len; i++) {
        bool mixed = parent_has_threads && dump_at(child, i)->thread != first->thread;
        child->threads_mixed_with_parent |= mixed;
        if (mixed || child->mixed_with_parent)
            drop(dump_at(child, i));
    }
}

/* A program that zeroes the counts also means those that cprof had Callgrind dump in the meantime. */
static void drop_zeroed(const Execution *execution) {
    uint32_t number = dump_at(execution, 0)->number;
    unsigned written = 0;
    FOR_EACH (const LogMessage, message, execution->log) {
        LogTopic topic = message->topic;
        for (; topic == LOG_DUMPED && written < execution->dumps->len &&
               dump_at(execution, written)->number == number;)
            written++;
        number += topic == LOG_DUMPED;
        for (unsigned at = written;
             topic == LOG_ZEROED && at-- > 0 && dump_at(execution, at)->header.trigger != TRIGGER_OTHER;)
            drop(dump_at(execution, at));
    }
}

/* Valgrind gives a new thread the number of one that has ended. The dump at a thread's start holds the rest
 * of the earlier one's work, and the dumps after it get a number of their own. */
static void renumber_threads(Execution *execution) {
    uint32_t highest = 0;
    for (unsigned i = 0; i < execution->dumps->len; i++)
        highest = MAX(highest, dump_at(execution, i)->thread);
    if (highest < 2)
        return;
    g_autofree uint32_t *current = g_new0(uint32_t, highest + 1);
    for (unsigned i = 0; i < execution->dumps->len; i++) {
        Dump *dump = dump_at(execution, i);
        uint32_t *number = &current[dump->thread];
        bool reused = *number > 1 && dump->header.trigger == TRIGGER_STARTS_THREAD;
        dump->thread = *number = *number ? *number : dump->thread;
        if (reused)
            *number = ++highest;
    }
    execution->threads_share_number = execution_count_dumps(execution, TRIGGER_PRECEDES_THREAD) >= highest;
}

static void count_dumps(Dumps *dumps, Execution *execution, Handover handover) {
    if (execution->first != execution && handover != HANDOVER_EXACT)
        drop_inherited(dumps, execution);
    drop_zeroed(execution);
    renumber_threads(execution);
    const Execution *last = execution;
    while (last->next)
        last = last->next;
    for (unsigned i = 0; i < execution->dumps->len; i++) {
        Dump *dump = dump_at(execution, i);
        dump->program = last->program;
        dump->process = execution->process;
        if (dump->path)
            g_array_append_val(dumps->counted, *dump);
    }
}

Dumps *dumps_find(const char *run, const Request *request, pid_t pid) {
    Dumps *dumps = g_new(Dumps, 1);
    *dumps = (Dumps){g_ptr_array_new_with_free_func(execution_free), g_array_new(false, false, sizeof(Dump)),
                     g_string_chunk_new(1 << 12)};
    /* log.4711, out.4711, or out.4711.3-02 for the third dump and the second thread */
    Pattern *file_name = pattern_constant("^(?:log|(out))\\.(\\d+)(?:\\.(\\d+))?(?:-(\\d+))?$");
    g_autoptr(GPtrArray) names = list_folder(run);
    for (unsigned i = 0; i < names->len; i++)
        if (g_ascii_isdigit(*(const char *)names->pdata[i]))
            list_executions(dumps, text_keep(dumps->texts, "%s/%s", run, (const char *)names->pdata[i]),
                            file_name, request, (uint32_t)pid);
    link_processes(dumps->executions);
    for (unsigned i = 0; i < dumps->executions->len; i++)
        if (execution_last_dump(dumps->executions->pdata[i]))
            count_dumps(dumps, dumps->executions->pdata[i], request->engine->handover);
    return dumps;
}

void dumps_free(Dumps *dumps) {
    g_ptr_array_unref(dumps->executions);
    g_array_unref(dumps->counted);
    g_string_chunk_free(dumps->texts);
    g_free(dumps);
}

/* The files hold the program's arguments, so like Valgrind's own they are for the user alone. */
static bool copy_file(const char *from, const char *to) {
    int target = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (target < 0)
        return false;
    int source = open(from, O_RDONLY | O_CLOEXEC);
    /* The added line goes first, except that Callgrind's files must start with their signature. */
    static const char signature[] = "# callgrind format\n";
    char start[sizeof signature] = "";
    bool is_signed = read(source, start, strlen(signature)) > 0 && strcmp(start, signature) == 0;
    off_t offset = is_signed ? (off_t)strlen(signature) : 0;
    ssize_t count = dprintf(target, "%sdesc: " FORKS_APART "\n", is_signed ? signature : "");
    while (count > 0)
        count = sendfile(target, source, &offset, 1 << 30);
    int cause = errno;
    close(source);
    if (close(target) == 0 && count == 0)
        return true;
    unlink(to);
    errno = count < 0 ? cause : EIO;
    return false;
}

bool dumps_keep(const Dumps *dumps, const char *folder, const char *name, GError **error) {
    unsigned number = 0;
    for (unsigned i = 0; i < dumps->counted->len; i++) {
        const Dump *dump = &g_array_index(dumps->counted, Dump, i);
        if (i && dump->process != dump[-1].process)
            number = 0;
        for (bool copied = false; !copied; number++) {
            g_autofree char *suffix = number ? g_strdup_printf(".%u", number) : g_strdup("");
            g_autofree char *path = g_strdup_printf("%s/%s.out.%u%s", folder, name, dump->process, suffix);
            copied = copy_file(dump->text, path);
            if (!copied && errno != EEXIST)
                return REFUSE(error, "cannot write %s: %s", path, g_strerror(errno));
        }
    }
    return true;
}
