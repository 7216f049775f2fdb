#include "engine/deterministic/shared.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <time.h>

#include <pub_tool_libcassert.h>
#include <pub_tool_libcprint.h>

/* Linux gives out no id above 4,194,304, so one of the run's can never reach another program by mistake. */
enum { FIRST_ID = 5000000 };

Shared *shared;
Lwp *current;
Unsettled unsettled;

void shared_map(const char *path) {
    Word fd = KERNEL(SYS_open, path, O_RDWR | O_CREAT, 0600);
    if (fd >= 0 && KERNEL(SYS_ftruncate, fd, sizeof *shared) == 0) {
        SysRes mapped =
            VG_(am_shared_mmap_file_float_valgrind)(sizeof *shared, PROT_READ | PROT_WRITE, (Int)fd, 0);
        shared = sr_isError(mapped) ? NULL : (Shared *)sr_Res(mapped);
    }
    if (!shared) {
        VG_(fmsg)("The engine cannot map %s, which the processes of a deterministic run share.\n", path);
        VG_(exit)(1);
    }
    KERNEL(SYS_close, fd);
}

Time shared_now(void) {
    Time passed = 0;
    for (int i = 0; i < UNSETTLED_COUNTS; i++) {
        passed += unsettled.counts[i];
        unsettled.counts[i] = 0;
    }
    shared->now += passed;
    identity_find(current->id)->thread_time += passed;
    identity_find(current->process)->process_time += passed;
    return shared->now;
}

Time host_now(void) {
    struct timespec now = {0};
    KERNEL(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return (Time)now.tv_sec * SECOND + (Time)now.tv_nsec;
}

Deadline deadline_at(Time time) {
    if (time == NEVER)
        return (Deadline){NEVER, NEVER};
    Time now = shared_now();
    return (Deadline){time, time > now ? host_now() + (time - now) : 0};
}

static Identity *identity_slot(int id) {
    return &shared->identities[(unsigned)(id - FIRST_ID) % MAX_IDENTITIES];
}

Identity *identity_find(int id) {
    return id >= FIRST_ID && identity_slot(id)->id == id ? identity_slot(id) : NULL;
}

/* The kernel reuses its ids, so the newest record is the right one. */
Identity *identity_find_real(int real_id) {
    for (int age = 1; age <= shared->identities_made && age <= MAX_IDENTITIES; age++) {
        Identity *identity = identity_slot(FIRST_ID + shared->identities_made - age);
        if (identity->real_id == real_id)
            return identity;
    }
    return NULL;
}

static bool is_in_use(const Identity *identity) {
    FOR_EACH_LWP(lwp) {
        if (lwp->id == identity->id || lwp->process == identity->id)
            return true;
    }
    return false;
}

Identity *identity_new(int real_id) {
    for (;;) {
        int id = FIRST_ID + shared->identities_made++;
        Identity *identity = identity_slot(id);
        if (identity->id == 0 || !is_in_use(identity)) {
            *identity = (Identity){.id = id, .real_id = real_id, .next_timer = {NEVER, NEVER}};
            return identity;
        }
    }
}
