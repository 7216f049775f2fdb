#include "thread.h"

#include "copies.h"
#include "process.h"
#include "toggle.h"

#include <sys/mman.h>

_Static_assert(sizeof((struct cprof_thread *)0)->own % 65536 == 0, "what a fork wipes must be whole pages");

_Thread_local struct cprof_thread *cprof_thread_current __attribute__((tls_model("initial-exec")));

static pthread_key_t exit_key;
static atomic_bool has_exit_key;

struct cprof_thread *cprof_thread_new(const struct cprof_timing *timing) {
    struct cprof_thread *thread = cprof_pages_new(sizeof *thread);
    if (!thread)
        return NULL;
    thread->timing = *timing;
    thread->top = thread->frames;
    thread->top->key = CPROF_FRAME_SPECIAL;
    return thread;
}

void cprof_thread_free(struct cprof_thread *thread) {
    munmap(thread, sizeof *thread);
}

struct cprof_record *cprof_thread_record(struct cprof_thread *thread, uint16_t id) {
    if (thread->own.records[id])
        return thread->own.records[id];
    struct cprof_process *process = cprof_process_lock();
    struct cprof_record *record = cprof_store_add(&process->store, cprof_names_text(id), thread->number);
    if (record) {
        record->next = process->records[id];
        process->records[id] = record;
    }
    cprof_process_unlock(process);
    return thread->own.records[id] = record;
}

void cprof_thread_abandon(struct cprof_thread *thread, enum cprof_misuse reason) {
    struct cprof_frame *frame = thread->top--;
    struct cprof_record *record = cprof_frame_record(frame);
    if (!record) {
        thread->too_deep = 0;
        return;
    }
    cprof_thread_exclude_lone_mark(thread);
    thread->top->nested_ns += frame->nested_ns;
    if (frame->key & CPROF_FRAME_SPECIAL)
        record->heap_open--;
    POKE(record->open, PEEK(record->open) - 1);
    if (reason == CPROF_CROSSED)
        record->unmeasured++;
    cprof_record_add_misuse(record, reason);
}

/* A state without a number goes to the next new thread, records and all, so that memory does not grow in a
 * program that starts a thread for each task. */
static void retire(struct cprof_thread *thread) {
    cprof_toggle_close(thread);
    cprof_thread_current = NULL;
    cprof_copies_update();
    while (thread->own.in_use && thread->top != thread->frames)
        cprof_thread_abandon(thread, CPROF_LEFT_OPEN);
    if (!thread->own.in_use || thread->number != 0) {
        cprof_thread_free(thread);
        return;
    }
    struct cprof_process *process = cprof_process_lock();
    thread->next_idle = process->idle_threads;
    process->idle_threads = thread;
    cprof_process_unlock(process);
}

static void at_thread_exit(void *thread) {
    CPROF_UNCOUNTED_(retire, thread);
}

/* For kernels before Linux 4.14, which have no MADV_WIPEONFORK. */
static void wipe_in_child(void) {
    if (cprof_thread_current)
        madvise(&cprof_thread_current->own, sizeof cprof_thread_current->own, MADV_DONTNEED);
}

static void create_exit_key(void) {
    has_exit_key = pthread_key_create(&exit_key, at_thread_exit) == 0;
}

/* A plug-in that was linked with the static library takes at_thread_exit with it when it is unloaded. */
__attribute__((destructor)) static void delete_exit_key(void) {
    if (atomic_exchange(&has_exit_key, false))
        pthread_key_delete(exit_key);
}

/* Gives the thread a place in the process. It has a state already only if it is a forked child's. */
static struct cprof_thread *enrol(struct cprof_thread *thread, const struct cprof_timing *timing) {
    struct cprof_process *process = cprof_process_lock();
    if (!process)
        return NULL;
    if (!thread && process->idle_threads) {
        thread = process->idle_threads;
        process->idle_threads = thread->next_idle;
    } else if (thread || (thread = cprof_thread_new(timing))) {
        thread->number = process->numbered_threads < CPROF_MAX_THREADS ? ++process->numbered_threads : 0;
        thread->own.in_use = true;
    } else {
        cprof_store_note_loss();
    }
    cprof_process_unlock(process);
    return thread;
}

/* The calls that were open at a fork are the parent's to count. The child only expects their ends. */
static void disown_frames(struct cprof_thread *thread) {
    for (; thread->top != thread->frames; thread->top--) {
        const struct cprof_record *parents = cprof_frame_record(thread->top);
        struct cprof_record *record =
            parents ? cprof_thread_record(thread, cprof_names_find(parents->name)) : NULL;
        if (record)
            record->unmeasured++;
    }
    thread->too_deep = 0;
}

struct cprof_thread *cprof_thread_attach(const struct cprof_timing *timing) {
    struct cprof_thread *thread = enrol(cprof_thread_current, timing);
    if (!thread)
        return NULL;
    disown_frames(thread);
    /* Before the calls below, which may reach an allocator that has regions. */
    cprof_thread_current = thread;
    cprof_copies_update();

    static atomic_flag fork_handler_registered = ATOMIC_FLAG_INIT;
    if (madvise(&thread->own, sizeof thread->own, MADV_WIPEONFORK) != 0 &&
        !atomic_flag_test_and_set(&fork_handler_registered))
        pthread_atfork(NULL, NULL, wipe_in_child);

    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_exit_key);
    if (has_exit_key)
        pthread_setspecific(exit_key, thread);
    return thread;
}
