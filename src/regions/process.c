#include "process.h"

#include "requests.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

uintptr_t cprof_valgrind_request(uintptr_t code, const void *first, const void *second) {
    const uintptr_t request[6] = {code, (uintptr_t)first, (uintptr_t)second};
    uintptr_t reply = 0;
    CPROF_REQUEST_(&request[0], "+", reply);
    return reply;
}

static struct cprof_settings settings;

static void copy_variable(char *copy, size_t size, const char *name) {
    const char *value = secure_getenv(name);
    if (value && strlen(value) < size)
        memcpy(copy, value, strlen(value) + 1);
}

/* The number after `label` in a file of /proc, or 0. */
static uint64_t read_number(uint64_t pid, const char *file, const char *label) {
    char text[2048];
    snprintf(text, sizeof text, "/proc/%llu/%s", (unsigned long long)pid, file);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    text[length > 0 ? length : 0] = '\0';
    const char *at = strstr(text, label);
    return at ? strtoull(at + strlen(label), NULL, 10) : 0;
}

static uint64_t find_socket(void) {
    struct rlimit locks;
    uint64_t number = getrlimit(RLIMIT_LOCKS, &locks) == 0 ? locks.rlim_cur : 0;
    for (uint64_t pid = (uint64_t)getppid(); number >> CPROF_SOCKET_TAG_SHIFT != CPROF_SOCKET_TAG;
         pid = read_number(pid, "status", "\nPPid:")) {
        if (!pid)
            return 0;
        number = read_number(pid, "limits", "\nMax file locks");
    }
    return number;
}

static void read_environment(void) {
    copy_variable(settings.folder, sizeof settings.folder, "CPROF_REGIONS_DIR");
    if (!settings.folder[0])
        copy_variable(settings.counted, sizeof settings.counted, "CPROF_REGION");
    const char *clock = secure_getenv("CPROF_CLOCK");
    settings.monotonic = clock && strcmp(clock, "monotonic") == 0;

    enum { RUNNING_ON_VALGRIND = 0x1001 };
    settings.under_valgrind = cprof_valgrind_request(RUNNING_ON_VALGRIND, NULL, NULL) != 0;
    settings.fast_engine =
        settings.counted[0] && cprof_valgrind_request(CPROF_REQUEST_IS_ENGINE, NULL, NULL) == 1;
    /* Under Valgrind the limit can only be that of an outer `cprof regions`, whose clock would spoil the
     * counts. */
    int saved_errno = errno;
    if (!settings.under_valgrind && !getauxval(AT_SECURE))
        settings.socket = find_socket();
    errno = saved_errno;
}

const struct cprof_settings *cprof_settings(void) {
    /* Another constructor may use a region before this file's has run. */
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
    return &settings;
}

void *cprof_pages_new(size_t size) {
    void *pages =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    /* A huge page would make megabytes of a sparse table resident at the first touch. */
    madvise(pages, size, MADV_NOHUGEPAGE);
    return pages;
}

enum { LARGEST_BATCH = 256 };

/* A forked child keeps its parent's, and so can report a loss even where it can make no file of its own. */
static struct cprof_file_header *_Atomic latest_header;

static bool path_in_folder(char path[static PATH_MAX], const char *name) {
    const char *folder = cprof_settings()->folder;
    return folder[0] && snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

/* Once cprof has gone, any user could take its socket's name and hand out memory that they can write to. In a
 * user namespace, cprof's user has another number. */
static bool is_trusted(int connection) {
    struct ucred peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           (peer.uid == (uint32_t)cprof_settings()->socket || peer.uid == geteuid() || peer.uid == 0);
}

static int ask_for_file(bool abstract) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + abstract, sizeof address.sun_path - 1,
             abstract ? CPROF_SOCKET_FORMAT : CPROF_SOCKET_PATH_FORMAT,
             (unsigned long long)cprof_settings()->socket);
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    int fd = -1, connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return -1;
    if (TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, sizeof address)) == 0 &&
        is_trusted(connection) && TEMP_FAILURE_RETRY(recvmsg(connection, &message, MSG_CMSG_CLOEXEC)) == 1 &&
        CMSG_FIRSTHDR(&message))
        memcpy(&fd, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof fd);
    close(connection);
    return fd;
}

/* -1 on failure. The name is not the pid, which an exec keeps and the kernel reuses. */
static int create_file(void) {
    char path[PATH_MAX];
    int fd = path_in_folder(path, "regions-XXXXXX") ? mkostemp(path, O_CLOEXEC) : -1;
    if (fd < 0 && cprof_settings()->socket && (fd = ask_for_file(true)) < 0)
        fd = ask_for_file(false);
    return fd;
}

void cprof_store_note_loss(void) {
    char marker[PATH_MAX];
    if (latest_header) {
        POKE(latest_header->lost, 1);
        return;
    }
    /* Making a node needs neither a descriptor nor a disk block. An empty file means the same. */
    bool marked = path_in_folder(marker, CPROF_LOST_MARKER) &&
                  (mknod(marker, S_IFREG | 0600, 0) == 0 || errno == EEXIST);
    int fd = marked ? -1 : create_file();
    if (fd >= 0)
        close(fd);
}

void cprof_store_note_unknown_heap(void) {
    if (latest_header)
        POKE(latest_header->heap_unknown, 1);
}

/* Going over the limit on file size raises SIGXFSZ, and touching a mapped page that the disk has no room for
 * raises SIGBUS. Both are found out here instead. */
static bool reserve(int fd, size_t size) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || size > limit.rlim_cur)
        return false;
    int error;
    do
        error = posix_fallocate(fd, 0, (off_t)size);
    while (error == EINTR);
    return error == 0;
}

/* No descriptor is kept, because a program may close or reuse those that it did not open. */
static struct cprof_file_header *map_new_file(size_t size) {
    int fd = create_file();
    if (fd < 0)
        return NULL;
    struct cprof_file_header *header =
        reserve(fd, size) ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : MAP_FAILED;
    close(fd);
    if (header == MAP_FAILED)
        return NULL;
    header->version = CPROF_FILE_VERSION;
    header->pid = getpid();
    atomic_store(&header->magic, CPROF_FILE_MAGIC);
    latest_header = header;
    return header;
}

/* A file without records, in which the process can report a loss however it shuts itself in later. */
__attribute__((constructor)) static void map_at_load(void) {
    int saved_errno = errno;
    if (!latest_header)
        map_new_file(sizeof *latest_header);
    errno = saved_errno;
}

/* Batches double, so that a small process takes little disk and a large one few mappings. */
static bool refill(struct cprof_store *store) {
    size_t count = store->used < LARGEST_BATCH ? store->used + 1 : LARGEST_BATCH;
    size_t size = count * sizeof *store->spare;
    bool wants_file = (cprof_settings()->folder[0] || cprof_settings()->socket) && !store->file_failed;
    store->header = wants_file ? map_new_file(sizeof *store->header + size) : NULL;
    if (wants_file && !store->header) {
        store->file_failed = true;
        cprof_store_note_loss();
    }
    store->spare = store->header ? (void *)(store->header + 1) : cprof_pages_new(size);
    store->spare_count = store->spare ? count : 0;
    return store->spare != NULL;
}

struct cprof_record *cprof_store_add(struct cprof_store *store, const char *name, uint32_t thread) {
    if (store->spare_count == 0 && !refill(store))
        return NULL;
    struct cprof_record *record = store->spare++;
    store->spare_count--;
    store->used++;
    cprof_record_init(record, name, thread);
    if (store->header)
        atomic_fetch_add(&store->header->records, 1);
    return record;
}

static struct cprof_process *shared;

/* For kernels before Linux 4.14, which have no MADV_WIPEONFORK. */
static void wipe_in_child(void) {
    madvise(shared, sizeof *shared, MADV_DONTNEED);
}

static void create(void) {
    shared = cprof_pages_new(sizeof *shared);
    if (!shared)
        cprof_store_note_loss();
    else if (madvise(shared, sizeof *shared, MADV_WIPEONFORK) != 0)
        pthread_atfork(NULL, NULL, wipe_in_child);
}

struct cprof_process *cprof_process_lock(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, create);
    errno = saved_errno;
    if (!shared)
        return NULL;
    pthread_mutex_lock(&shared->lock);
    shared->holder_errno = saved_errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &shared->holder_cancel_state);
    return shared;
}

void cprof_process_unlock(struct cprof_process *process) {
    int saved_errno = process->holder_errno, cancel_state = process->holder_cancel_state;
    pthread_mutex_unlock(&process->lock);
    pthread_setcancelstate(cancel_state, &cancel_state);
    errno = saved_errno;
}
