#include "run/gaps.h"

#include "model/scope.h"
#include "run/program.h"

#include <signal.h>
#include <string.h>
#include <sys/statvfs.h>

/* A gap for which Valgrind is to blame, even if the program then failed. */
#define note_failure(profiler, ...)                                                                          \
    ((profiler)->valgrind_failed = true, profiler_note_gap(profiler, __VA_ARGS__))

typedef struct {
    Profiler *profiler;
    const Request *request;
    const Outcome *outcome;
    bool disk_full;
    uint32_t program; /* the process that cprof started */
} Run;

static bool disk_is_full(const char *path) {
    struct statvfs disk;
    return statvfs(path, &disk) == 0 && disk.f_blocks && disk.f_bavail * disk.f_bsize < (64U << 10);
}

static void explain_no_log(Profiler *profiler, const Execution *execution, const Engine *engine) {
    g_autofree char *file = g_build_filename(execution->folder, "file", NULL);
    if (strcmp(execution->program, "/proc/self/exe") == 0)
        note_failure(profiler,
                     "the program ran /proc/self/exe, which under Valgrind is Valgrind itself; have it run "
                     "the path that the link names");
    else if (!(engine->abilities & CAN_32_BIT) && program_traits(file).is_32_bit)
        note_failure(profiler, "%s is a 32-bit program, which %s cannot run; use --engine callgrind",
                     execution->program, engine->title);
    else
        profiler_note_gap(profiler, "Valgrind did not start %s in process %u", execution->program,
                          execution->process);
}

/* Explains an execution that does not end in a final dump. */
static void explain_end(const Run *run, const Execution *execution) {
    Profiler *profiler = run->profiler;
    const Request *request = run->request;
    const Ending *ending = &run->outcome->ending;
    const char *program = execution->program;
    const Dump *last = execution_last_dump(execution);
    Handover handover = request->engine->handover;
    bool is_program = execution->process == run->program;
    bool dumped_for_exec = last && last->header.trigger == TRIGGER_PRECEDES_EXEC;
    if (dumped_for_exec && last->thread && execution_count_dumps(execution, TRIGGER_PRECEDES_THREAD))
        profiler_note_gap(profiler,
                          "what the other threads of %s did before its exec is lost, as Callgrind keeps "
                          "it only without --by thread",
                          program);
    if (execution->next && dumped_for_exec)
        return;
    if (run->disk_full)
        note_failure(
            profiler,
            "Valgrind could not write its profile: no space is left in %s; set TMPDIR to another folder",
            g_get_tmp_dir());
    else if (execution->next && handover == HANDOVER_LOST)
        profiler_note_gap(profiler,
                          "%s loses the work of %s before an exec; --engine callgrind or fast counts it",
                          request->engine->title, program);
    else if (execution->next)
        profiler_note_gap(profiler,
                          "the work of %s before its exec is lost, as it has no function named execve; "
                          "--engine fast counts it",
                          program);
    else if (is_program && ending->kind == ENDING_SIGNAL && ending->number == SIGKILL)
        profiler_note_gap(profiler,
                          "SIGKILL, which is also how the kernel ends a program that is out of memory, left "
                          "Valgrind no time to write the counts of %s",
                          program);
    else if (!execution->log->len)
        explain_no_log(profiler, execution, request->engine);
    else if (request->no_children && (dumped_for_exec || handover == HANDOVER_LOST))
        profiler_note_gap(profiler,
                          "%s replaced itself with another program, which --no-children does not follow",
                          program);
    else if (request->skipped->len && dumped_for_exec)
        profiler_note(profiler, "programs that match --skip-child ran uncounted");
    else if (request->skipped->len && handover == HANDOVER_LOST)
        profiler_note_gap(profiler,
                          "a process of %s was killed, or ran a program that matches --skip-child, which "
                          "loses its work before the exec; --engine callgrind or fast counts it",
                          program);
    else if (is_program && !ending->stopped)
        note_failure(profiler, "Valgrind ended without writing a profile of %s", program);
    else
        profiler_note_gap(profiler, "process %u of %s left no counts; it was probably killed",
                          execution->process, program);
}

static void explain_signal(const Run *run, const Execution *execution) {
    Profiler *profiler = run->profiler;
    const char *number = log_find(execution->log, LOG_SIGNAL);
    const char *unsupported = log_find(execution->log, LOG_UNSUPPORTED);
    int signal = number ? (int)g_ascii_strtoll(number, NULL, 10) : 0;
    /* A program may also try an instruction, and go on without it. */
    if (signal && unsupported) {
        profiler_note_gap(profiler, "%s: %s", execution->program, unsupported);
        return;
    }
    if (!signal || execution->process == run->program || run->outcome->ending.stopped)
        return;
    bool crash = ending_note_child(&profiler->ending, signal);
    const char *name = sigabbrev_np(signal);
    if (crash || !(run->outcome->stragglers || run->request->during))
        profiler_note_as(profiler, crash, "a child, %s, was killed by SIG%s", execution->program,
                         name ? name : number);
}

/* Explains what Cachegrind or Callgrind mixed up. */
static void explain_mixing(const Run *run, const Execution *execution) {
    Profiler *profiler = run->profiler;
    const Engine *engine = run->request->engine;
    bool lost = engine->handover == HANDOVER_LOST;
    if (execution->mixed_with_parent)
        profiler_note_gap(profiler,
                          "%s cannot separate a child's counts from its parent's after %s, so it left out "
                          "processes of %s; --engine %s counts them",
                          engine->title, lost ? "a fork" : "a fork that no named function made",
                          execution->program, lost ? "callgrind or fast" : "fast");
    if (execution->threads_mixed_with_parent)
        profiler_note_gap(profiler,
                          "other threads of a child of %s are left out: with --by thread, Callgrind cannot "
                          "tell them from the threads of its parent; --engine fast can",
                          execution->program);
    if (execution->threads_share_number)
        profiler_note_gap(profiler,
                          "Callgrind counted several threads of %s as one, as they ran one after another; "
                          "use --engine fast",
                          execution->program);
    bool own_namespace = g_strcmp0(log_find(execution->log, LOG_PARENT), "0") == 0;
    if (own_namespace || (execution->forks && run->outcome->pids_reused))
        profiler_note_gap(profiler,
                          "%s keeps the counts of only one process of each number, and %s; --engine fast "
                          "counts them all",
                          engine->title,
                          own_namespace ? "the program made a pid namespace"
                                        : "the machine reused its numbers during the run");
}

static void explain_execution(const Run *run, const Execution *execution) {
    Profiler *profiler = run->profiler;
    const char *failure = log_find(execution->log, LOG_FAILURE);
    const char *setuid = log_find(execution->log, LOG_SETUID);
    const char *hint = log_find(execution->log, LOG_HINT);
    const Dump *last = execution_last_dump(execution);
    if (setuid)
        note_failure(profiler,
                     "Valgrind cannot follow %s, which is setuid, setgid or has capabilities, so it did not "
                     "run; add --skip-child '%s'",
                     setuid, setuid);
    if (failure)
        note_failure(profiler, "%s: %s", execution->program, failure);
    else if (!last || last->number != FINAL_DUMP)
        explain_end(run, execution);
    if (hint && !failure)
        profiler_note(profiler, "%s: %s", execution->program, hint);
    explain_signal(run, execution);
    if (run->request->engine->handover != HANDOVER_EXACT)
        explain_mixing(run, execution);
}

static bool has_function(const Profiler *profiler, const char *name) {
    g_autoptr(Pattern) pattern = scope_pattern(&name, 1);
    for (uint32_t i = 0; i < profiler->sites.count; i++)
        if (pattern_match(pattern, profiler_function(profiler, profiler_site(profiler, i)->function)->name))
            return true;
    return false;
}

static bool was_entered(const Dumps *dumps, unsigned place) {
    FOR_EACH_POINTER (const Execution, execution, dumps->executions)
        FOR_EACH (const LogMessage, message, execution->log)
            if (message->topic == LOG_ENTERED && g_ascii_strtoull(message->text, NULL, 10) == place)
                return true;
    return false;
}

/* Each name after --only or --region must have run. With just one, any cost shows that it did. */
static void explain_unused_names(Profiler *profiler, const Dumps *dumps, const Request *request) {
    const GPtrArray *names = request->only->len ? request->only : request->regions;
    for (unsigned i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        if (profiler->sites.count && (names->len == 1 || was_entered(dumps, i) ||
                                      (request->only->len && has_function(profiler, name))))
            continue;
        if (request->only->len)
            profiler_note_gap(
                profiler,
                "the function '%s' never ran; it may be inlined or stripped, or need its namespaces", name);
        else
            profiler_note_gap(profiler,
                              "the region '%s' never ran, or is empty; 'cprof regions' lists those that do",
                              name);
    }
}

static void explain_requests(Profiler *profiler, const Dumps *dumps, const Valgrind *valgrind,
                             const Request *request) {
    const Engine *engine = request->engine;
    unsigned requests = request->traits.requests;
    g_autoptr(GHashTable) scanned = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH_POINTER (const Execution, execution, dumps->executions) {
        FOR_EACH (const LogMessage, message, execution->log) {
            if (message->topic == LOG_ZEROED)
                requests |= REQUEST_CALLGRIND_ZERO;
            else if (message->topic == LOG_OBJECT && g_hash_table_add(scanned, (char *)message->text))
                requests |= program_requests(message->text);
        }
    }
    if (requests & REQUEST_CALLGRIND_TOGGLE && (valgrind->toggle || (request->regions->len && engine->stock)))
        profiler_note_gap(
            profiler, "the program has a client request that toggles Callgrind's counting, which would turn "
                      "the scope inside out; use --engine fast");
    profiler->uncounted_calls |= requests & REQUEST_CALLGRIND_TOGGLE && engine->stock;
    /* The fast engine says itself which requests were made. */
    bool steered = requests & REQUESTS_OF_CALLGRIND && engine->stock;
    if (steered && engine->abilities & CAN_REQUESTS)
        profiler_note(profiler,
                      "the program has client requests that zero or pause the counts, and they are obeyed, "
                      "so this may be only part of its work");
    else if (steered)
        profiler_note_gap(profiler,
                          "%s has client requests that zero or pause Callgrind's counts, which %s ignores; "
                          "--engine callgrind or fast obeys them",
                          request->argv[0], engine->title);
    if (!(requests & REQUEST_CACHEGRIND_STOP) || !engine->stock)
        return;
    const char *version = log_find(((const Execution *)dumps->executions->pdata[0])->log, LOG_VERSION);
    if (engine->obeys_pauses_from && version && strverscmp(version, engine->obeys_pauses_from) >= 0)
        profiler_note(profiler, "the program has client requests that pause the counts, and they are obeyed, "
                                "so this may be only part of its work");
    else
        profiler_note_gap(profiler,
                          "%s has client requests that pause Cachegrind's counts, which %s ignores; --engine "
                          "fast obeys them, as does Cachegrind from Valgrind 3.22 on",
                          request->argv[0], engine->title);
}

void gaps_explain(Profiler *profiler, const Dumps *dumps, const Valgrind *valgrind, const Request *request,
                  const Outcome *outcome) {
    const Execution *first = dumps->executions->pdata[0];
    Run run = {profiler, request, outcome, disk_is_full(first->folder), first->process};
    for (unsigned i = 0; i < dumps->executions->len; i++)
        explain_execution(&run, dumps->executions->pdata[i]);
    /* Programs often survive these limits, so they are named only once something has failed. */
    for (unsigned i = 0;
         ending_failed(&profiler->ending) && !outcome->ending.stopped && i < dumps->executions->len; i++) {
        const Execution *execution = dumps->executions->pdata[i];
        FOR_EACH (const LogMessage, message, execution->log)
            if (message->topic == LOG_LIMIT)
                profiler_note_problem(profiler, "%s: %s", execution->program, message->text);
    }
    if (run.disk_full && !profiler->valgrind_failed)
        profiler_note_problem(profiler, "no space is left in %s; set TMPDIR to another folder",
                              g_get_tmp_dir());
    explain_requests(profiler, dumps, valgrind, request);
    if (request->engine->review)
        request->engine->review(profiler, dumps, valgrind, request);
    explain_unused_names(profiler, dumps, request);
}
