/* Scenarios for --deterministic, named by the arguments. Each checks that the kernel's promises still hold,
 * and does work that depends on what it saw, so that any variation shows in the counts. */
#include <assert.h>
#include <cpuid.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <immintrin.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/timerfd.h>
#include <sys/times.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

enum { THREADS = 4, LARGE = 300000 };
#define MS 1000000L

static char *program;

__attribute__((noinline)) static void work(uint64_t rounds) {
    for (volatile uint64_t i = 0; i < rounds; i++)
        ;
}

static void show(const char *name, uint64_t value) {
    dprintf(STDOUT_FILENO, "%s %llu\n", name, (unsigned long long)value);
    work(value % 1009);
}

static uint64_t time_on(clockid_t clock) {
    struct timespec time;
    assert(clock_gettime(clock, &time) == 0);
    return (uint64_t)time.tv_sec * 1000 * MS + (uint64_t)time.tv_nsec;
}

static uint64_t now(void) {
    return time_on(CLOCK_MONOTONIC);
}

static struct timespec in_ms(clockid_t clock, uint64_t milliseconds) {
    uint64_t time = time_on(clock) + milliseconds * MS;
    return (struct timespec){(time_t)(time / 1000 / MS), (long)(time % (1000 * MS))};
}

static pthread_t start(void *(*body)(void *), intptr_t argument) {
    pthread_t thread;
    assert(pthread_create(&thread, NULL, body, (void *)argument) == 0);
    return thread;
}

static void in_threads(void *(*body)(void *)) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start(body, i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static int status_of(pid_t child) {
    int status;
    assert(waitpid(child, &status, 0) == child);
    return status;
}

static void run_again(char *scenario) {
    pid_t child;
    assert(posix_spawn(&child, program, NULL, NULL, (char *[]){program, scenario, NULL}, environ) == 0);
    assert(status_of(child) == 0);
}

__attribute__((target("rdrnd"))) static void *draw(void *unused) {
    unsigned long long values[4] = {0};
    assert(getrandom(&values[0], 8, 0) == 8);
    int device = open("/dev/urandom", O_RDONLY);
    assert(read(device, &values[1], 8) == 8);
    close(device);
    device = open("/dev/random", O_RDONLY);
    assert(readv(device, (struct iovec[]){{&values[2], 3}, {(char *)&values[2] + 3, 5}}, 2) == 8);
    close(device);
    unsigned features[4] = {0};
    __get_cpuid(1, &features[0], &features[1], &features[2], &features[3]);
    bool has_instruction = features[2] & bit_RDRND;
    assert(!has_instruction || _rdrand64_step(&values[3]));
    for (int i = 0; i < 3 + has_instruction; i++)
        show("random", values[i]);
    return unused;
}

static void draw_once(void) {
    uint64_t given;
    memcpy(&given, (void *)getauxval(AT_RANDOM), sizeof given);
    show("random", given);
    draw(NULL);
}

static void randomness(void) {
    draw_once();
    in_threads(draw);
    pid_t child = fork();
    draw(NULL);
    if (child == 0)
        _exit(0);
    status_of(child);
    run_again("draw_once");
}

static void clocks(void) {
    show("date", (uint64_t)time(NULL));
    uint64_t before = now();
    work(100000);
    show("work", now() - before);
    unsigned processor;
    show("rdtsc", __rdtsc());
    show("rdtscp", __rdtscp(&processor));
    show("clock", (uint64_t)clock());
    clockid_t own;
    pthread_getcpuclockid(pthread_self(), &own);
    show("thread", time_on(own));
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    show("usage",
         (uint64_t)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec + usage.ru_minflt + usage.ru_nivcsw));
    show("times", (uint64_t)times(&(struct tms){0}));
    struct sysinfo system;
    sysinfo(&system);
    show("uptime", (uint64_t)system.uptime + system.loads[0] + system.procs);
}

/* The statement must take 10 ms, and not much more. */
#define TAKES_10_MS(statement)                                                                               \
    do {                                                                                                     \
        uint64_t before = now();                                                                             \
        statement;                                                                                           \
        assert(now() - before >= 10 * MS && now() - before < 11 * MS);                                       \
    } while (0)

static void timeouts(void) {
    int ends[2];
    assert(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    struct timespec limit;
    TAKES_10_MS(usleep(10000));
    TAKES_10_MS(limit = in_ms(CLOCK_REALTIME, 10);
                clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &limit, NULL));
    TAKES_10_MS(assert(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 10) == 0));
    TAKES_10_MS(assert(select(0, NULL, NULL, NULL, &(struct timeval){0, 10000}) == 0));
    TAKES_10_MS(assert(epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 10) == 0));
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 8000}, sizeof(struct timeval));
    assert(read(ends[0], &limit, 1) == -1 && errno == EAGAIN);
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutex);
    TAKES_10_MS(limit = in_ms(CLOCK_REALTIME, 10);
                assert(pthread_cond_timedwait(&never, &mutex, &limit) == ETIMEDOUT));
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    uint64_t count;
    TAKES_10_MS(timerfd_settime(timer, TFD_TIMER_ABSTIME,
                                &(struct itimerspec){.it_value = in_ms(CLOCK_MONOTONIC, 10)}, NULL);
                assert(read(timer, &count, sizeof count) == sizeof count && count == 1));
    assert(nanosleep(&(struct timespec){0, -1}, NULL) == -1 && errno == EINVAL);
    show("after", now());
}

static volatile sig_atomic_t signals_seen;
static volatile pid_t sender;
static int wakeup[2];

static void on_signal(int signal, siginfo_t *about, void *context) {
    (void)signal, (void)context;
    signals_seen++;
    sender = about->si_pid;
    assert(!wakeup[1] || write(wakeup[1], "", 1) == 1);
}

static void handle(int signal, int flags) {
    sigaction(signal, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | flags}, NULL);
}

static void *sleep_for_ever(void *unused) {
    for (;;)
        pause();
    return unused;
}

static void signals(void) {
    signals_seen = 0;
    handle(SIGALRM, SA_RESTART);
    struct timespec left;
    TAKES_10_MS(ualarm(10000, 0); assert(nanosleep(&(struct timespec){5, 0}, &left) == -1 && errno == EINTR));
    assert(left.tv_sec == 4 && signals_seen == 1);
    assert(pipe(wakeup) == 0);
    TAKES_10_MS(ualarm(10000, 0); assert(read(wakeup[0], &left, 1) == 1));
    timer_t timer;
    assert(timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0);
    TAKES_10_MS(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 10 * MS}}, NULL); pause());
    handle(SIGUSR1, 0);
    raise(SIGUSR1);
    assert(sender == getpid() && signals_seen == 4);
    pthread_t sleeper = start(sleep_for_ever, 0);
    usleep(1000);
    assert(pthread_cancel(sleeper) == 0 && pthread_join(sleeper, NULL) == 0);
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigprocmask(SIG_BLOCK, &set, NULL);
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    struct signalfd_siginfo about;
    assert(read(signalfd(-1, &set, 0), &about, sizeof about) == sizeof about &&
           (pid_t)about.ssi_pid == child);
    status_of(child);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    start(sleep_for_ever, 0);
}

static void *signal_own_process(void *unused) {
    usleep(1000);
    assert(kill(getpid(), SIGUSR2) == 0);
    return sleep_for_ever(unused);
}

/* If another thread took either signal, the main one would never wake. */
static void main_thread_gets_signals(void) {
    handle(SIGUSR2, 0);
    handle(SIGALRM, 0);
    start(signal_own_process, 0);
    pause();
    ualarm(1000, 0);
    pause();
}

static void until_alarm(void) {
    handle(SIGALRM, 0);
    signals_seen = 0;
    uint64_t rounds = 0;
    for (ualarm(5000, 0); !signals_seen;)
        rounds++;
    show("rounds", rounds);
}

static void for_a_fixed_time(void) {
    for (uint64_t end = now() + 5 * MS; now() < end;)
        work(100000);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t inheriting;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_spinlock_t spin_lock;
static pthread_barrier_t barrier;
static atomic_int spinning_turn;
static uint64_t order;
static int waiting_turn;

static void *contend(void *argument) {
    int self = (int)(intptr_t)argument;
    for (int i = 0; i < 20; i++) {
        pthread_mutex_t *lock = i % 2 ? &mutex : &inheriting;
        assert(pthread_mutex_lock(lock) == 0);
        work(20000);
        order = order * 31 + (uint64_t)self;
        assert(pthread_mutex_unlock(lock) == 0);
        pthread_spin_lock(&spin_lock);
        work(10000);
        pthread_spin_unlock(&spin_lock);
    }
    pthread_barrier_wait(&barrier);
    while (spinning_turn != THREADS - 1 - self)
        ;
    spinning_turn++;
    pthread_mutex_lock(&mutex);
    while (waiting_turn != self)
        pthread_cond_wait(&changed, &mutex);
    waiting_turn++;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&mutex);
    show("thread", (uint64_t)gettid());
    return NULL;
}

static void *die_holding(void *lock) {
    pthread_mutex_lock(lock);
    return NULL;
}

static void threads(void) {
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setprotocol(&kind, PTHREAD_PRIO_INHERIT);
    assert(pthread_mutex_init(&inheriting, &kind) == 0);
    pthread_spin_init(&spin_lock, 0);
    pthread_barrier_init(&barrier, NULL, THREADS);
    in_threads(contend);
    show("order", order);
    pthread_mutex_t robust;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust, &kind);
    pthread_join(start(die_holding, (intptr_t)&robust), NULL);
    assert(pthread_mutex_trylock(&robust) == EOWNERDEAD);
    pthread_mutex_consistent(&robust);
    pthread_mutex_unlock(&robust);
}

static void processors(void) {
    cpu_set_t allowed;
    assert(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    show("allowed", (uint64_t)CPU_COUNT(&allowed));
    show("online", (uint64_t)sysconf(_SC_NPROCESSORS_ONLN));
    show("configured", (uint64_t)sysconf(_SC_NPROCESSORS_CONF));
}

static void own_status(void) {
    pthread_t sleeper = start(sleep_for_ever, 0);
    work(1000000);
    uint64_t listed = 0;
    DIR *folder = opendir("/proc/self/task");
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char path[300];
        sprintf(path, "/proc/self/task/%s", entry->d_name);
        assert(access(path, F_OK) == 0);
        listed += entry->d_name[0] != '.';
    }
    closedir(folder);
    show("listed", listed);
    const char *const names[] = {"/proc/self/stat", "/proc/self/statm", "/proc/self/status"};
    for (int i = 0; i < 3; i++) {
        FILE *file = fopen(names[i], "r");
        for (char line[512]; fgets(line, sizeof line, file);)
            dprintf(STDOUT_FILENO, "%s", line);
        fclose(file);
    }
    pthread_cancel(sleeper);
    pthread_join(sleeper, NULL);
}

static void *outlive(void *main_thread) {
    pthread_join((pthread_t)main_thread, NULL);
    run_again("processors");
    return NULL;
}

static void main_thread_ends_first(void) {
    start(outlive, (intptr_t)pthread_self());
    pthread_exit(NULL);
}

static void *write_much(void *fd) {
    static char bytes[LARGE];
    assert(writev((int)(intptr_t)fd, (struct iovec[]){{bytes, 1000}, {bytes, LARGE - 1000}}, 2) == LARGE);
    close((int)(intptr_t)fd);
    return NULL;
}

static uint64_t drain(int fd) {
    static char bytes[50000];
    uint64_t total = 0;
    for (ssize_t size; (size = read(fd, bytes, sizeof bytes)) > 0; total += (uint64_t)size)
        work((uint64_t)size % 101);
    return total;
}

static void processes(void) {
    show("ids", (uint64_t)getpid() + (uint64_t)getppid());
    int ends[2];
    assert(pipe(ends) == 0);
    sem_t *finished = mmap(NULL, sizeof *finished, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sem_init(finished, 1, 0);
    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0) {
        assert(getppid() == parent);
        write_much((void *)(intptr_t)ends[1]);
        usleep(1000);
        sem_post(finished);
        sleep_for_ever(NULL);
    }
    close(ends[1]);
    assert(drain(ends[0]) == LARGE && sem_wait(finished) == 0);
    char path[32];
    sprintf(path, "/proc/%d/status", child);
    assert(access(path, R_OK) == 0 && kill(child, SIGTERM) == 0);
    uint64_t tries = 0;
    int status;
    while (waitpid(child, &status, WNOHANG) == 0)
        tries++;
    assert(WTERMSIG(status) == SIGTERM);
    show("tries", tries);
    run_again("clocks");
}

static void loopback(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int server = socket(AF_INET, SOCK_STREAM, 0);
    int client = socket(AF_INET, SOCK_STREAM, 0);
    assert(bind(server, (struct sockaddr *)&address, sizeof address) == 0 && listen(server, 1) == 0);
    getsockname(server, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    assert(connect(client, (struct sockaddr *)&address, sizeof address) == 0);
    pthread_t writer = start(write_much, client);
    assert(drain(accept(server, NULL, NULL)) == LARGE);
    pthread_join(writer, NULL);
}

static void *read_input(void *unused) {
    show("input", drain(STDIN_FILENO));
    return unused;
}

static void input_beside_work(void) {
    pthread_t reader = start(read_input, 0);
    work(1000000);
    pthread_join(reader, NULL);
}

static void input_never_awaited(void) {
    start(read_input, 0);
    work(1000000);
}

/* The test writes to the named pipe only once it has seen "worked". */
static void *read_named_pipe(void *unused) {
    show("input", drain(open("named-pipe", O_RDONLY)));
    return unused;
}

static void named_pipe_beside_work(void) {
    pthread_t reader = start(read_named_pipe, 0);
    work(1000000);
    close(creat("worked", 0600));
    pthread_join(reader, NULL);
}

static void stopped_and_killed_child(void) {
    pid_t child = fork();
    if (child == 0)
        for (;;)
            work(1000);
    int status;
    assert(kill(child, SIGSTOP) == 0 && waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    assert(kill(child, SIGCONT) == 0);
    usleep(2000);
    assert(kill(child, SIGKILL) == 0 && WTERMSIG(status_of(child)) == SIGKILL);
    show("survived", 1);
}

/* pthread_getattr_np finds the main stack in /proc/self/maps, as it does at the start of a Rust program. */
static void mappings(void) {
    pthread_attr_t attributes;
    void *stack;
    size_t size;
    assert(pthread_getattr_np(pthread_self(), &attributes) == 0);
    pthread_attr_getstack(&attributes, &stack, &size);
    assert((size_t)((char *)&size - (char *)stack) < size);
    FILE *list = fopen("/proc/self/maps", "r");
    for (char line[4096]; fgets(line, sizeof line, list);)
        fputs(line, stdout);
}

#define SCENARIO(name)                                                                                       \
    { #name, name }

static const struct {
    const char *name;
    void (*run)(void);
} scenarios[] = {
    SCENARIO(draw_once),
    SCENARIO(randomness),
    SCENARIO(clocks),
    SCENARIO(timeouts),
    SCENARIO(signals),
    SCENARIO(main_thread_gets_signals),
    SCENARIO(until_alarm),
    SCENARIO(for_a_fixed_time),
    SCENARIO(threads),
    SCENARIO(processors),
    SCENARIO(processes),
    SCENARIO(loopback),
    SCENARIO(own_status),
    SCENARIO(main_thread_ends_first),
    SCENARIO(input_beside_work),
    SCENARIO(input_never_awaited),
    SCENARIO(named_pipe_beside_work),
    SCENARIO(stopped_and_killed_child),
    SCENARIO(mappings),
};

int main(int count, char **arguments) {
    program = arguments[0];
    for (int i = 1; i < count; i++) {
        size_t found = 0;
        while (strcmp(scenarios[found].name, arguments[i]) != 0)
            assert(++found < sizeof scenarios / sizeof *scenarios);
        scenarios[found].run();
    }
    return 0;
}
