#define _GNU_SOURCE
#include "engine/deterministic/nonblocking.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <pub_tool_libcprint.h>

int message_flags_argument(Word number) {
    if (number == SYS_recvmsg || number == SYS_sendmsg)
        return 2;
    return number == SYS_recvfrom || number == SYS_sendto || number == SYS_recvmmsg || number == SYS_sendmmsg
               ? 3
               : 0;
}

/* Returns -EOPNOTSUPP where the call or the file cannot be told not to wait, as a pipe before Linux 6.4. */
static Word perform_with_own_flag(SystemCall call) {
    int flags_at = message_flags_argument(call.number);
    if (flags_at) {
        call.args[flags_at] |= MSG_DONTWAIT;
        return kernel_perform(&call);
    }
    bool is_whole = call.number == SYS_read || call.number == SYS_write;
    if (!is_whole && call.number != SYS_readv && call.number != SYS_writev)
        return -EOPNOTSUPP;
    struct iovec whole = {(void *)call.args[1], call.args[2]};
    return KERNEL(call.number == SYS_read || call.number == SYS_readv ? SYS_preadv2 : SYS_pwritev2,
                  call.args[0], is_whole ? (UWord)&whole : call.args[1], is_whole ? 1 : call.args[2], -1, 0,
                  RWF_NOWAIT);
}

/* Opening a pipe again gives a file whose flags nobody shares. */
static Word perform_on_own_file(SystemCall call, Word flags) {
    char path[48];
    VG_(sprintf)(path, "/proc/thread-self/fd/%d", (int)call.args[0]);
    Word own = KERNEL(SYS_open, path, flags | O_NONBLOCK | O_CLOEXEC);
    if (own < 0)
        return -EOPNOTSUPP;
    call.args[0] = (UWord)own;
    Word result = kernel_perform(&call);
    KERNEL(SYS_close, own);
    return result;
}

Word nonblocking_perform(SystemCall call, unsigned mode, Word flags) {
    Word result = S_ISFIFO(mode) || S_ISSOCK(mode) ? perform_with_own_flag(call) : -EOPNOTSUPP;
    if (result == -EOPNOTSUPP && S_ISFIFO(mode))
        result = perform_on_own_file(call, flags);
    if (result != -EOPNOTSUPP)
        return result;
    KERNEL(SYS_fcntl, call.args[0], F_SETFL, flags | O_NONBLOCK);
    result = kernel_perform(&call);
    KERNEL(SYS_fcntl, call.args[0], F_SETFL, flags);
    return result;
}
