/* Exits with 0 if each way to set a clock or add entropy is forbidden. The values are ones that the kernel
 * would reject for another reason, so the machine is safe whatever happens. */
#include <errno.h>
#include <linux/random.h>
#include <linux/rtc.h>
#include <stdbool.h>
#include <sys/ioctl.h>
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
             is_forbidden(ioctl(-1, RTC_SET_TIME, &(struct rtc_time){0})) &&
             is_forbidden(ioctl(-1, RNDADDENTROPY, &(struct rand_pool_info){0})) &&
             adjtimex(&(struct timex){0}) >= 0);
}
