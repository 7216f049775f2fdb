/* The state of a deterministic run, in a file that all its processes map.
 *
 * An LWP (lightweight process) is a thread of any of those processes. One LWP at a time holds the turn, and
 * only that LWP may change what is here, apart from the atomic fields. */
#ifndef CPROF_ENGINE_DETERMINISTIC_SHARED_H
#define CPROF_ENGINE_DETERMINISTIC_SHARED_H

#include "engine/deterministic/findings.h"
#include "engine/deterministic/system_call.h"

#include <stdatomic.h>

enum { MAX_LWPS = 8192, MAX_IDENTITIES = 65536, STANDARD_STREAMS = 3, PORTS = 65536 };

/* Nanoseconds. The run's own time starts at 0, and an instruction takes one. */
typedef uint64_t Time;
#define NEVER UINT64_MAX
#define MICROSECOND ((Time)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

typedef struct {
    Time time;
    Time real; /* on the host's clock: a run with nothing else to do waits until then before it skips ahead */
} Deadline;

/* A process or thread id as the program sees it. It outlasts its LWP, as a zombie or a group does. */
typedef struct {
    int id;
    int real_id;
    bool is_outsider;
    Time thread_time; /* spent computing, as are the next two */
    Time process_time;
    Time children_time;
    Deadline next_timer; /* of a process */
} Identity;

typedef enum { LWP_FREE, LWP_READY, LWP_WAITING } LwpState;

typedef uint64_t ProcessorSet[16];

typedef struct {
    LwpState state;
    int id;
    int process;
    _Atomic int real_id;
    _Atomic int real_process;
    _Atomic uint32_t wakeups; /* the futex that it sleeps on until its turn */
    bool is_tied;             /* to one processor of the machine, and else allowed on `processors` */
    ProcessorSet processors;
    _Atomic bool is_absent; /* blocked in the kernel or stopped, and so passed over */
    _Atomic bool may_have_signal;
    bool expects_signal; /* Valgrind must look for one once the current call is over */
    bool has_started;
    bool is_in_call; /* in a system call for which Valgrind has given up its lock */
    bool is_in_exec;
    bool leaves_engine; /* by that exec */

    /* While it waits: */
    Deadline timeout;
    bool polls; /* only the LWP itself can tell whether the wait is over */
    uint64_t seen_activity;
    uint64_t seen_rechecks;
    Addr futex; /* 0 once woken */
    uint32_t futex_bits;
    bool futex_is_shared;
    uint64_t futex_ticket; /* earlier waiters have lower ones */

    Addr id_to_set; /* addresses that clone and set_tid_address gave */
    Addr id_to_clear;
    uint64_t random_words; /* drawn so far */
} Lwp;

typedef struct {
    Findings findings;
    Time now;

    _Atomic uint64_t turn; /* see scheduler.c */
    uint32_t lwp_slots;    /* that have ever been used */
    uint32_t lwp_count;
    uint32_t next_slot; /* where the search for an LWP to run starts */
    uint64_t activity;  /* counts what the run did that could end a polled wait */
    uint64_t rechecks;  /* counts the times that the outside world was given a chance to */
    Time last_recheck;
    Time idle_since;       /* on the host's clock; 0 unless every LWP waits */
    bool has_missed_input; /* the program has looked for input and gone on without */
    int departing_process;
    bool only_thread_departs;
    _Atomic uint32_t departing_thread; /* cleared by the kernel */

    int identities_made;
    uint64_t futex_tickets;
    Time alarm_over_exec[2]; /* the deadline and the interval */

    uint64_t pipe_device;
    struct {
        uint64_t inode;
        bool is_late; /* it has once kept the run waiting too long */
    } streams[STANDARD_STREAMS];
    uint8_t own_ports[PORTS / 8];

    Lwp lwps[MAX_LWPS];
    Identity identities[MAX_IDENTITIES];
} Shared;

extern Shared *shared;

/* The LWP that holds the turn, when that is one of this process's. */
extern Lwp *current;

/* Generated code adds its instructions to these, and shared_now moves them to the clocks. With a single
 * count, each addition would wait for the last. They fill a cache line, which the replay thread never
 * reads. */
enum { UNSETTLED_COUNTS = 8 };
typedef struct {
    _Alignas(64) uint64_t counts[UNSETTLED_COUNTS];
} Unsettled;
extern Unsettled unsettled;

/* Creates the file if need be. Stops Valgrind if it cannot. */
void shared_map(const char *path);

Time shared_now(void);
Time host_now(void);
Deadline deadline_at(Time time);

/* The record of an id that the run gave out, or NULL. */
Identity *identity_find(int id);
Identity *identity_find_real(int real_id);
Identity *identity_new(int real_id);

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is declared here. */
#define FOR_EACH_LWP(lwp)                                                                                    \
    for (Lwp *lwp = shared->lwps; lwp < &shared->lwps[shared->lwp_slots]; lwp++)                             \
        if (lwp->state != LWP_FREE)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
