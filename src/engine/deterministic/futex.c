#include "engine/deterministic/futex.h"

#include "engine/deterministic/clocks.h"
#include "engine/deterministic/scheduler.h"

#include <linux/futex.h>

#include <pub_tool_aspacemgr.h>

enum { PAGE_SIZE = 4096 };

typedef struct {
    Addr address;
    bool is_shared;
} Futex;

typedef struct {
    Wait wait;
    Futex futex;
    uint32_t expected;
} FutexWait;

/* The LWP of this process that has waited longest. */
static Lwp *first_waiter(Futex futex, uint32_t bits) {
    Lwp *first = NULL;
    FOR_EACH_LWP(lwp) {
        if (lwp->futex == futex.address && lwp->process == current->process && lwp->futex_bits & bits &&
            (!first || lwp->futex_ticket < first->futex_ticket))
            first = lwp;
    }
    return first;
}

/* Another process may have the word at any address with the same place in its page. All who could be waiting
 * for it are woken, since a futex's users must allow for being woken needlessly. */
static Word wake_other_processes(Futex futex) {
    Word woken = 0;
    FOR_EACH_LWP(lwp) {
        if (lwp->futex && lwp->futex_is_shared && lwp->process != current->process &&
            lwp->futex % PAGE_SIZE == futex.address % PAGE_SIZE) {
            scheduler_wake(lwp);
            woken++;
        }
    }
    KERNEL(SYS_futex, futex.address, FUTEX_WAKE, INT32_MAX);
    return woken;
}

static Word wake(Futex futex, int most, uint32_t bits) {
    Word woken = 0;
    for (Lwp *lwp = NULL; woken < most && (lwp = first_waiter(futex, bits)); woken++)
        scheduler_wake(lwp);
    if (futex.is_shared && woken < most)
        woken += wake_other_processes(futex);
    shared->activity += futex.is_shared;
    return woken < most ? woken : most;
}

static void enqueue(Lwp *lwp, Futex futex) {
    lwp->futex = futex.address;
    lwp->futex_is_shared = futex.is_shared;
    lwp->futex_ticket = shared->futex_tickets++;
}

static bool was_woken(Wait *wait) {
    const FutexWait *self = (FutexWait *)wait;
    uint32_t value = 0;
    wait->blocking->call.result = 0;
    return !current->futex || (wait->polls && program_read(&value, self->futex.address, sizeof value) &&
                               value != self->expected);
}

/* A program outside the run can reach a word in a file or a System V segment, and its wake goes unseen. */
static bool is_reachable_from_outside(Futex futex) {
    const NSegment *memory = futex.is_shared ? VG_(am_find_nsegment)(futex.address) : NULL;
    return memory && memory->kind != SkAnonC;
}

static Word sleep_while_equal(BlockingCall *blocking, Futex futex, uint32_t expected, uint32_t bits,
                              Time duration) {
    uint32_t value = 0;
    if (!program_read(&value, futex.address, sizeof value))
        return -EFAULT;
    if (value != expected)
        return -EAGAIN;
    enqueue(current, futex);
    current->futex_bits = bits;
    FutexWait wait = {{.blocking = blocking,
                       .attempt = was_woken,
                       .polls = is_reachable_from_outside(futex),
                       .can_restart = duration == NEVER,
                       .duration = duration,
                       .timeout_result = -ETIMEDOUT},
                      futex,
                      expected};
    wait_run(&wait.wait);
    current->futex = 0;
    return blocking->call.result;
}

static Word requeue(Futex from, Futex to, int most_woken, int most_moved) {
    /* Waiters in other processes cannot be moved, as the word's address there is unknown. */
    if (from.is_shared || from.address == to.address)
        return wake(from, INT32_MAX, FUTEX_BITSET_MATCH_ANY);
    Word count = wake(from, most_woken, FUTEX_BITSET_MATCH_ANY);
    for (Lwp *lwp = NULL; most_moved-- > 0 && (lwp = first_waiter(from, FUTEX_BITSET_MATCH_ANY)); count++)
        enqueue(lwp, to);
    return count;
}

/* The kernel changes the second word. Waking its waiters whatever the comparison says is allowed. */
static Word wake_and_change(const SystemCall *call, Futex first, Futex second) {
    Word result = kernel_perform(call);
    return result < 0 ? result
                      : wake(first, (int)call->args[2], FUTEX_BITSET_MATCH_ANY) +
                            wake(second, (int)call->args[3], FUTEX_BITSET_MATCH_ANY);
}

/* The word of a priority-inheriting lock holds its owner's id, which the kernel would not recognise. */
static Word lock(BlockingCall *blocking, Futex futex, bool may_wait, Time duration) {
    Time deadline = duration == NEVER ? NEVER : shared_now() + duration;
    for (uint32_t value = 0; program_read(&value, futex.address, sizeof value);) {
        uint32_t owner = value & FUTEX_TID_MASK;
        if (owner == (uint32_t)current->id)
            return -EDEADLK;
        if (owner && !may_wait)
            return -EAGAIN;
        value |= FUTEX_WAITERS | (owner ? 0 : (uint32_t)current->id);
        if (!program_write(futex.address, &value, sizeof value))
            break;
        if (!owner)
            return 0;
        Time left = deadline == NEVER ? NEVER : deadline - (shared->now < deadline ? shared->now : deadline);
        Word result = sleep_while_equal(blocking, futex, value, FUTEX_BITSET_MATCH_ANY, left);
        if (result == -EINTR)
            wait_restart(blocking);
        if (result == -ETIMEDOUT)
            return result;
    }
    return -EFAULT;
}

static Word unlock(Futex futex) {
    uint32_t value = 0;
    if (!program_read(&value, futex.address, sizeof value))
        return -EFAULT;
    if ((value & FUTEX_TID_MASK) != (uint32_t)current->id)
        return -EPERM;
    /* With the flag still set, the next owner comes here too, and so wakes the next waiter. */
    value = wake(futex, 1, FUTEX_BITSET_MATCH_ANY) > 0 ? FUTEX_WAITERS : 0;
    return program_write(futex.address, &value, sizeof value) ? 0 : -EFAULT;
}

/* Returns 0 or a negated errno. */
static Word read_timeout(const SystemCall *call, int operation, Time *duration) {
    *duration = NEVER;
    if (!call->args[3])
        return 0;
    Word error = time_read(call->args[3], duration);
    bool is_date = operation == FUTEX_LOCK_PI || call->args[1] & FUTEX_CLOCK_REALTIME;
    if (!error && operation != FUTEX_WAIT)
        *duration = clock_time_until(is_date ? CLOCK_REALTIME : CLOCK_MONOTONIC, *duration);
    return error;
}

static Word perform(BlockingCall *blocking) {
    enum { LOCK_PI_ON_ANY_CLOCK = 13 };
    const SystemCall *call = &blocking->call;
    int operation = (int)call->args[1] & FUTEX_CMD_MASK;
    Futex futex = {call->args[0], !(call->args[1] & FUTEX_PRIVATE_FLAG)};
    Futex second = {call->args[4], futex.is_shared};
    int count = (int)call->args[2];
    bool has_bits = operation == FUTEX_WAIT_BITSET || operation == FUTEX_WAKE_BITSET;
    uint32_t bits = has_bits ? (uint32_t)call->args[5] : FUTEX_BITSET_MATCH_ANY;
    if (futex.address % sizeof(uint32_t) != 0 || bits == 0)
        return -EINVAL;
    if (!futex.address)
        return -EFAULT;
    Time duration = NEVER;
    Word error = 0;
    uint32_t value = 0;
    switch (operation) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
        error = read_timeout(call, operation, &duration);
        return error ? error : sleep_while_equal(blocking, futex, (uint32_t)count, bits, duration);
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
        return wake(futex, count > 0 ? count : 1, bits);
    case FUTEX_CMP_REQUEUE:
    case FUTEX_REQUEUE:
        if (!program_read(&value, futex.address, sizeof value))
            return -EFAULT;
        if (operation == FUTEX_CMP_REQUEUE && value != (uint32_t)call->args[5])
            return -EAGAIN;
        return requeue(futex, second, count, (int)call->args[3]);
    case FUTEX_WAKE_OP:
        return wake_and_change(call, futex, second);
    case FUTEX_LOCK_PI:
    case LOCK_PI_ON_ANY_CLOCK:
        error = read_timeout(call, operation, &duration);
        return error ? error : lock(blocking, futex, true, duration);
    case FUTEX_TRYLOCK_PI:
        return lock(blocking, futex, false, 0);
    case FUTEX_UNLOCK_PI:
        return unlock(futex);
    default:
        return -ENOSYS;
    }
}

void futex_perform(BlockingCall *blocking) {
    blocking->call.result = perform(blocking);
}

static void release_robust_mutex(Addr address) {
    uint32_t value = 0;
    if (!program_read(&value, address, sizeof value) || (value & FUTEX_TID_MASK) != (uint32_t)current->id)
        return;
    value = (value & FUTEX_WAITERS) | FUTEX_OWNER_DIED;
    program_write(address, &value, sizeof value);
    wake((Futex){address, true}, 1, FUTEX_BITSET_MATCH_ANY);
}

/* The lowest bit of a link marks a priority-inheriting mutex. */
static void release_robust_mutexes(void) {
    Addr head_at = 0;
    SizeT size = 0;
    struct robust_list_head head;
    KERNEL(SYS_get_robust_list, 0, &head_at, &size);
    if (!head_at || !program_read(&head, head_at, sizeof head))
        return;
    Addr link = (Addr)head.list.next;
    for (int i = 0; i < ROBUST_LIST_LIMIT && (link &= ~(Addr)1) != head_at; i++) {
        release_robust_mutex(link + (Addr)head.futex_offset);
        if (!program_read(&link, link, sizeof link))
            break;
    }
}

void futex_end_thread(void) {
    release_robust_mutexes();
    const uint32_t none = 0;
    if (current->id_to_clear && program_write(current->id_to_clear, &none, sizeof none))
        for (Lwp *lwp = NULL;
             (lwp = first_waiter((Futex){current->id_to_clear, true}, FUTEX_BITSET_MATCH_ANY));)
            scheduler_wake(lwp);
}
