#include "process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static struct cprof_settings settings;

static void copy_variable(char *copy, size_t size, const char *name) {
    const char *value = secure_getenv(name);
    if (value && strlen(value) < size)
        memcpy(copy, value, strlen(value) + 1);
}

static void read_environment(void) {
    copy_variable(settings.folder, sizeof settings.folder, "CPROF_REGIONS_DIR");
    if (!settings.folder[0])
        copy_variable(settings.counted, sizeof settings.counted, "CPROF_REGION");
    const char *clock = secure_getenv("CPROF_CLOCK");
    settings.monotonic = clock && strcmp(clock, "monotonic") == 0;
}

const struct cprof_settings *cprof_settings(void) {
    /* Another constructor may use a region before this file's has run. */
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
    return &settings;
}

__attribute__((constructor)) static void read_at_load(void) {
    cprof_settings();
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

static bool path_in_folder(char path[static PATH_MAX], const char *name) {
    return snprintf(path, PATH_MAX, "%s/%s", cprof_settings()->folder, name) < PATH_MAX;
}

void cprof_store_note_loss(struct cprof_store *store) {
    char marker[PATH_MAX];
    if (store && store->header)
        POKE(store->header->lost, 1);
    else if (cprof_settings()->folder[0] && path_in_folder(marker, CPROF_LOST_MARKER))
        mknod(marker, S_IFREG | 0600, 0); /* needs neither a descriptor nor a disk block */
}

/* Going over the limit on file size raises SIGXFSZ, and touching a mapped page that the disk has no room for
 * raises SIGBUS. Both are found out here instead. */
static bool reserve(int fd, size_t offset, size_t size) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || offset + size > limit.rlim_cur)
        return false;
    int error;
    do
        error = posix_fallocate(fd, (off_t)offset, (off_t)size);
    while (error == EINTR);
    return error == 0;
}

/* Closes the descriptor, which may be the -1 of a failed open. */
static void *extend_and_map(int fd, size_t offset, size_t size) {
    if (fd < 0)
        return NULL;
    size_t lead = offset % (size_t)sysconf(_SC_PAGESIZE);
    char *pages = MAP_FAILED;
    if (reserve(fd, offset, size))
        pages = mmap(NULL, lead + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)(offset - lead));
    close(fd);
    return pages == MAP_FAILED ? NULL : pages + lead;
}

/* The name is not the pid, which an exec keeps and the kernel reuses. */
static bool create_file(struct cprof_store *store) {
    if (!path_in_folder(store->path, "regions-XXXXXX"))
        return false;
    store->header = extend_and_map(mkostemp(store->path, O_CLOEXEC), 0, sizeof *store->header);
    if (!store->header)
        return false;
    store->header->version = CPROF_FILE_VERSION;
    store->header->pid = getpid();
    atomic_store(&store->header->magic, CPROF_FILE_MAGIC);
    return true;
}

static struct cprof_record *batch_from_file(struct cprof_store *store, size_t size) {
    if (!cprof_settings()->folder[0] || store->file_failed)
        return NULL;
    struct cprof_record *batch = NULL;
    size_t offset = sizeof *store->header + store->used * sizeof *batch;
    if (store->header || create_file(store))
        batch = extend_and_map(open(store->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW), offset, size);
    if (!batch) {
        store->file_failed = true;
        cprof_store_note_loss(store);
    }
    return batch;
}

/* Batches double, so that a small process takes little disk and a large one few mappings. */
static bool refill(struct cprof_store *store) {
    size_t count = store->used < LARGEST_BATCH ? store->used + 1 : LARGEST_BATCH;
    size_t size = count * sizeof *store->spare;
    store->spare = batch_from_file(store, size);
    store->spare_in_file = store->spare != NULL;
    if (!store->spare)
        store->spare = cprof_pages_new(size);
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
    if (store->spare_in_file)
        atomic_store(&store->header->records, store->used);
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
        cprof_store_note_loss(NULL);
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
