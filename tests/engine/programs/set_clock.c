/* Exits with 0 if each way to set the clock is forbidden. The values are ones that the kernel would reject
 * for another reason, so the machine's clock is safe whatever happens. */
#include <errno.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <sys/timex.h>
#include <time.h>
#include <unistd.h>

static bool is_forbidden(long result) {
    return result < 0 && errno == EPERM;
}

int main(void) {
    return !(is_forbidden(syscall(SYS_clock_settime, CLOCK_REALTIME, &(struct timespec){.tv_nsec = -1})) &&
             is_forbidden(syscall(SYS_settimeofday, &(struct timeval){.tv_usec = -1}, NULL)) &&
             is_forbidden(syscall(SYS_adjtimex, &(struct timex){.modes = ADJ_TICK})) &&
             is_forbidden(syscall(SYS_clock_adjtime, CLOCK_REALTIME, &(struct timex){.modes = ADJ_TICK})) &&
             adjtimex(&(struct timex){0}) >= 0);
}
