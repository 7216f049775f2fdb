#include "engine/deterministic/timers.h"

#include "engine/deterministic/clocks.h"
#include "engine/deterministic/scheduler.h"

#include <poll.h>
#include <signal.h>
#include <sys/timerfd.h>

#include <pub_tool_mallocfree.h>

typedef enum { TIMER_INTERVAL, TIMER_POSIX, TIMER_DESCRIPTOR } TimerKind;

typedef struct Timer {
    struct Timer *next;
    TimerKind kind;
    int name; /* ITIMER_REAL and so on, the POSIX id, or the descriptor */
    clockid_t clock;
    Time expiry; /* on that clock; NEVER if it is not set */
    Time interval;
    Time real_expiry;
    int overruns;
    int signal;      /* or 0 */
    int real_thread; /* that gets the signal, or 0 for the process */
    union sigval value;
} Timer;

typedef struct {
    Time remaining; /* 0 if the timer is not set */
    Time interval;
} Setting;

static Timer *timers;
static int posix_timers_made;

static Timer **find(TimerKind kind, int name) {
    Timer **link = &timers;
    while (*link && ((*link)->kind != kind || (*link)->name != name))
        link = &(*link)->next;
    return link;
}

/* Tells the scheduler when this process must next be woken. */
static void publish(void) {
    Deadline first = {NEVER, NEVER};
    for (const Timer *timer = timers; timer; timer = timer->next) {
        if (timer->expiry == NEVER || clock_is_cpu_time(timer->clock))
            continue;
        Time time = shared_now() + clock_time_until(timer->clock, timer->expiry);
        if (time < first.time)
            first = (Deadline){time, timer->real_expiry};
    }
    identity_find(current->process)->next_timer = first;
}

static void discard(Timer **link) {
    Timer *timer = *link;
    if (!timer)
        return;
    *link = timer->next;
    VG_(free)(timer);
    publish();
}

static Timer *create(TimerKind kind, int name, clockid_t clock) {
    discard(find(kind, name));
    Timer *timer = VG_(malloc)("cprof.timer", sizeof *timer);
    /* Any thread may fire the timer, so the clock must name its own. */
    if (clock == CLOCK_THREAD_CPUTIME_ID)
        clock = clock_of_thread(current->id);
    *timer = (Timer){.next = timers, .kind = kind, .name = name, .clock = clock, .expiry = NEVER};
    timers = timer;
    return timer;
}

static Setting setting_of(const Timer *timer) {
    if (timer->expiry == NEVER)
        return (Setting){0};
    Time remaining = clock_time_until(timer->clock, timer->expiry);
    return (Setting){remaining > MICROSECOND ? remaining : MICROSECOND, timer->interval};
}

static void set_expiry(Timer *timer, Time expiry) {
    timer->expiry = expiry;
    timer->real_expiry = expiry == NEVER ? NEVER : host_now() + clock_time_until(timer->clock, expiry);
    publish();
}

static void set(Timer *timer, Setting setting, bool is_absolute) {
    timer->interval = setting.interval;
    set_expiry(timer,
               setting.remaining ? setting.remaining + (is_absolute ? 0 : clock_value(timer->clock)) : NEVER);
}

static void send_signal(const Timer *timer) {
    siginfo_t about = {.si_signo = timer->signal, .si_code = SI_TIMER};
    about.si_timerid = timer->name;
    about.si_overrun = timer->overruns;
    about.si_value = timer->value;
    if (timer->real_thread)
        KERNEL(SYS_rt_tgsigqueueinfo, current->real_process, timer->real_thread, timer->signal, &about);
    else
        KERNEL(SYS_rt_sigqueueinfo, current->real_process, timer->signal, &about);
    scheduler_announce_signal(current->process);
}

void timers_fire(void) {
    for (Timer *timer = timers; timer; timer = timer->next) {
        Time shown = timer->expiry == NEVER ? 0 : clock_value(timer->clock);
        if (shown < timer->expiry || shown == NEVER)
            continue;
        uint64_t count = 1 + (timer->interval ? (shown - timer->expiry) / timer->interval : 0);
        shared->findings.expiries += shown > timer->expiry;
        timer->overruns = (int)(count - 1);
        set_expiry(timer, timer->interval ? timer->expiry + count * timer->interval : NEVER);
        if (timer->kind == TIMER_DESCRIPTOR)
            KERNEL(SYS_write, timer->name, &count, sizeof count);
        else if (timer->signal)
            send_signal(timer);
        shared->activity++;
    }
}

static Timer *interval_timer(int which) {
    static const int signals[] = {
        [ITIMER_REAL] = SIGALRM, [ITIMER_VIRTUAL] = SIGVTALRM, [ITIMER_PROF] = SIGPROF};
    if (which < 0 || which > ITIMER_PROF)
        return NULL;
    Timer *timer = *find(TIMER_INTERVAL, which);
    if (!timer)
        timer =
            create(TIMER_INTERVAL, which, which == ITIMER_REAL ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID);
    timer->signal = signals[which];
    return timer;
}

static Word set_alarm(unsigned seconds) {
    Timer *timer = interval_timer(ITIMER_REAL);
    Time before = setting_of(timer).remaining;
    set(timer, (Setting){seconds * SECOND, 0}, false);
    return before > 0 && before < SECOND ? 1 : (Word)((before + SECOND / 2) / SECOND);
}

/* Either address may be 0. */
static Word exchange_interval_timer(int which, Addr wanted_at, Addr before_at) {
    Timer *timer = interval_timer(which);
    struct itimerval value = {0};
    if (wanted_at && !program_read(&value, wanted_at, sizeof value))
        return -EFAULT;
    Setting wanted = {time_from_timeval(value.it_value), time_from_timeval(value.it_interval)};
    if (!timer || wanted.remaining == NEVER || wanted.interval == NEVER)
        return -EINVAL;
    Setting before = setting_of(timer);
    if (wanted_at)
        set(timer, wanted, false);
    value = (struct itimerval){time_to_timeval(before.interval), time_to_timeval(before.remaining)};
    return !before_at || program_write(before_at, &value, sizeof value) ? 0 : -EFAULT;
}

static Word exchange(Timer *timer, UWord flags, Addr wanted_at, Addr before_at) {
    _Static_assert(TIMER_ABSTIME == TFD_TIMER_ABSTIME, "one flag serves both kinds");
    struct itimerspec value = {0};
    if (wanted_at && !program_read(&value, wanted_at, sizeof value))
        return -EFAULT;
    Setting wanted = {time_from_timespec(value.it_value), time_from_timespec(value.it_interval)};
    if (!timer || wanted.remaining == NEVER || wanted.interval == NEVER)
        return -EINVAL;
    Setting before = setting_of(timer);
    if (wanted_at) {
        struct pollfd unread = {timer->name, POLLIN, 0};
        uint64_t count = 0;
        if (timer->kind == TIMER_DESCRIPTOR && KERNEL(SYS_poll, &unread, 1, 0) > 0)
            KERNEL(SYS_read, timer->name, &count, sizeof count);
        set(timer, wanted, flags & TIMER_ABSTIME);
    }
    value = (struct itimerspec){time_to_timespec(before.interval), time_to_timespec(before.remaining)};
    return !before_at || program_write(before_at, &value, sizeof value) ? 0 : -EFAULT;
}

static Word create_posix_timer(clockid_t clock, Addr event_at, Addr name_at) {
    int name = posix_timers_made++;
    struct sigevent event = {
        .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGALRM, .sigev_value.sival_int = name};
    if ((event_at && !program_read(&event, event_at, sizeof event)) ||
        !program_write(name_at, &name, sizeof name))
        return -EFAULT;
    const Identity *thread = identity_find(event._sigev_un._tid);
    if (clock_value(clock) == NEVER || (event.sigev_notify == SIGEV_THREAD_ID && !thread))
        return -EINVAL;
    Timer *timer = create(TIMER_POSIX, name, clock);
    timer->signal = event.sigev_notify == SIGEV_NONE ? 0 : event.sigev_signo;
    timer->real_thread = event.sigev_notify == SIGEV_THREAD_ID ? thread->real_id : 0;
    timer->value = event.sigev_value;
    return 0;
}

/* An event descriptor reads and polls just as a timer's does, and the engine can raise its count. */
static Word create_descriptor(clockid_t clock, UWord flags) {
    if (clock_is_cpu_time(clock) || clock_value(clock) == NEVER ||
        flags & ~(UWord)(TFD_CLOEXEC | TFD_NONBLOCK))
        return -EINVAL;
    Word fd = KERNEL(SYS_eventfd2, 0, flags);
    if (fd >= 0)
        create(TIMER_DESCRIPTOR, (int)fd, clock);
    return fd;
}

static Word answer(const SystemCall *call) {
    const UWord *args = call->args;
    int name = (int)args[0];
    switch (call->number) {
    case SYS_alarm:
        return set_alarm((unsigned)args[0]);
    case SYS_setitimer:
        return exchange_interval_timer(name, args[1], args[2]);
    case SYS_getitimer:
        return exchange_interval_timer(name, 0, args[1]);
    case SYS_timer_create:
        return create_posix_timer(name, args[1], args[2]);
    case SYS_timer_settime:
        return exchange(*find(TIMER_POSIX, name), args[1], args[2], args[3]);
    case SYS_timer_gettime:
        return exchange(*find(TIMER_POSIX, name), 0, 0, args[1]);
    case SYS_timer_getoverrun:
        return *find(TIMER_POSIX, name) ? (*find(TIMER_POSIX, name))->overruns : -EINVAL;
    case SYS_timer_delete:
        if (!*find(TIMER_POSIX, name))
            return -EINVAL;
        discard(find(TIMER_POSIX, name));
        return 0;
    case SYS_timerfd_create:
        return create_descriptor(name, args[1]);
    case SYS_timerfd_settime:
        return exchange(*find(TIMER_DESCRIPTOR, name), args[1], args[2], args[3]);
    case SYS_timerfd_gettime:
        return exchange(*find(TIMER_DESCRIPTOR, name), 0, 0, args[1]);
    default:
        return -ENOSYS;
    }
}

bool timers_answer(SystemCall *call) {
    call->result = answer(call);
    return call->result != -ENOSYS;
}

void timers_amend(const SystemCall *call) {
    enum { CLOSE_RANGE_ON_EXEC = 4 };
    const UWord *args = call->args;
    unsigned first = (unsigned)args[0];
    unsigned last = first;
    if ((call->number == SYS_dup2 || call->number == SYS_dup3) && args[0] != args[1])
        first = last = (unsigned)args[1];
    else if (call->number == SYS_close_range && !(args[2] & CLOSE_RANGE_ON_EXEC))
        last = (unsigned)args[1];
    else if (call->number != SYS_close)
        return;
    for (Timer **link = &timers; *link;)
        if ((*link)->kind == TIMER_DESCRIPTOR && (unsigned)(*link)->name - first <= last - first)
            discard(link);
        else
            link = &(*link)->next;
}

/* The child shares its parent's timer descriptors, which the parent goes on firing. */
void timers_after_fork(void) {
    for (Timer **link = &timers; *link;)
        if ((*link)->kind == TIMER_DESCRIPTOR) {
            (*link)->expiry = NEVER;
            link = &(*link)->next;
        } else {
            discard(link);
        }
    publish();
}

void timers_before_exec(void) {
    const Timer *alarm = interval_timer(ITIMER_REAL);
    shared->alarm_over_exec[0] = alarm->expiry;
    shared->alarm_over_exec[1] = alarm->interval;
}

void timers_after_exec(void) {
    Timer *alarm = interval_timer(ITIMER_REAL);
    alarm->interval = shared->alarm_over_exec[1];
    set_expiry(alarm, shared->alarm_over_exec[0]);
}
