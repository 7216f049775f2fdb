#define _GNU_SOURCE
#include "engine/deterministic/descriptors.h"

#include "engine/deterministic/clocks.h"
#include "engine/deterministic/ids.h"
#include "engine/deterministic/nonblocking.h"
#include "engine/deterministic/random.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/uio.h>

#include <pub_tool_libcprint.h>

enum { STREAM_PATIENCE_MS = 1000, STREAM_STEP_MS = 20, MEMORY_DEVICES = 1, SELECT_SETS = 3 };

typedef struct {
    Wait wait;
    int fd;
    struct stat file;
    bool is_input;
    int message_flags;
    struct iovec whole;
    const struct iovec *pieces; /* NULL if the call may do less than it was asked to */
    SizeT piece_count;
    SizeT done;
} Transfer;

typedef struct {
    Wait wait;
    SystemCall at_once; /* the same call, with no time-out */
    char *saved_sets;   /* select overwrites its own */
    SizeT set_size;
} Poll;

/* By stream, the descriptor that this process has added to an epoll set, plus one. */
static int streams_in_epoll[STANDARD_STREAMS];

void descriptors_note_streams(void) {
    for (int fd = 0; fd < STANDARD_STREAMS; fd++) {
        struct stat file;
        if (KERNEL(SYS_fstat, fd, &file) == 0 && S_ISFIFO(file.st_mode))
            shared->streams[fd].inode = file.st_ino;
    }
    int ends[2] = {-1, -1};
    struct stat file = {0};
    KERNEL(SYS_pipe, ends);
    KERNEL(SYS_fstat, ends[0], &file);
    KERNEL(SYS_close, ends[0]);
    KERNEL(SYS_close, ends[1]);
    shared->pipe_device = file.st_dev;
}

/* Which standard stream of the run a file is, or -1. */
static int stream_of(const struct stat *file) {
    for (int stream = 0; stream < STANDARD_STREAMS; stream++)
        if (file->st_dev == shared->pipe_device && file->st_ino == shared->streams[stream].inode)
            return stream;
    return -1;
}

static int stream_of_descriptor(int fd) {
    struct stat file;
    return KERNEL(SYS_fstat, fd, &file) == 0 ? stream_of(&file) : -1;
}

static bool is_ready(int fd, short events, int timeout_ms) {
    struct pollfd polled = {fd, events, 0};
    return KERNEL(SYS_poll, &polled, 1, timeout_ms) != 0;
}

/* Keeps the turn until a standard stream is ready, and returns whether it is. One that takes too long, such
 * as a terminal at which nobody types, counts as the outside world from then on. */
static bool await_stream(const BlockingCall *blocking, int fd, int stream) {
    if (stream < 0)
        return false;
    bool *is_late = &shared->streams[stream].is_late;
    for (int waited = 0; waited < STREAM_PATIENCE_MS && !*is_late; waited += STREAM_STEP_MS) {
        if (is_ready(fd, stream == 0 ? POLLIN : POLLOUT, STREAM_STEP_MS))
            return true;
        if (waited > STREAM_PATIENCE_MS / 4 && wait_has_signal(blocking))
            break;
    }
    *is_late = true;
    /* Late input matters only once it comes. */
    if (stream != 0)
        wait_note_outside_input();
    return false;
}

/* The port of a socket or its peer, or 0. `address` gets the rest. */
static unsigned port_of(int fd, Word number, struct sockaddr_in6 *address) {
    *address = (struct sockaddr_in6){0};
    socklen_t size = sizeof *address;
    KERNEL(number, fd, address, &size);
    if (address->sin6_family != AF_INET && address->sin6_family != AF_INET6)
        return 0;
    unsigned port = address->sin6_port;
    address->sin6_port = 0;
    return port;
}

static bool peer_is_in_run(int fd) {
    struct sockaddr_in6 peer;
    struct sockaddr_in6 own;
    unsigned port = port_of(fd, SYS_getpeername, &peer);
    if (port)
        return shared->own_ports[port / 8] >> port % 8 & 1 && port_of(fd, SYS_getsockname, &own) &&
               VG_(memcmp)(&own, &peer, sizeof own) == 0;
    struct ucred credentials = {0};
    socklen_t size = sizeof credentials;
    KERNEL(SYS_getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size);
    const Identity *identity = credentials.pid ? identity_find_real(credentials.pid) : NULL;
    return identity && !identity->is_outsider;
}

static bool leads_outside(int fd, const struct stat *file) {
    if (S_ISSOCK(file->st_mode))
        return !peer_is_in_run(fd);
    if (stream_of(file) >= 0)
        return shared->streams[stream_of(file)].is_late;
    return S_ISCHR(file->st_mode) || (S_ISFIFO(file->st_mode) && file->st_dev != shared->pipe_device);
}

/* Makes `rest` the call for the first piece that is unfinished. Returns false if there is none. */
static bool describe_rest(const Transfer *transfer, SystemCall *rest) {
    SizeT skipped = transfer->done;
    for (const struct iovec *piece = transfer->pieces; piece < transfer->pieces + transfer->piece_count;
         piece++) {
        if (skipped >= piece->iov_len) {
            skipped -= piece->iov_len;
            continue;
        }
        SizeT size = piece->iov_len - skipped;
        Word number = transfer->is_input                 ? SYS_recvfrom
                      : S_ISSOCK(transfer->file.st_mode) ? SYS_sendto
                                                         : SYS_write;
        if (rest->number == SYS_sendfile)
            rest->args[3] = size;
        else
            *rest = (SystemCall){
                number,
                {rest->args[0], (Addr)piece->iov_base + skipped, size, (UWord)transfer->message_flags},
                0};
        return true;
    }
    return false;
}

/* Makes the call, given the descriptor's flags, but fails with EAGAIN where it would wait. */
static Word transfer_at_once(const Transfer *transfer, Word flags) {
    SystemCall call = transfer->wait.blocking->call;
    if (transfer->done && !describe_rest(transfer, &call))
        return 0;
    return flags & O_NONBLOCK ? kernel_perform(&call)
                              : nonblocking_perform(call, transfer->file.st_mode, flags);
}

static bool attempt_transfer(Wait *wait) {
    Transfer *transfer = (Transfer *)wait;
    SystemCall *call = &wait->blocking->call;
    int stream = stream_of(&transfer->file);
    Word flags = KERNEL(SYS_fcntl, transfer->fd, F_GETFL);
    bool may_wait = !(flags & O_NONBLOCK) && !(transfer->message_flags & MSG_DONTWAIT);
    Word result = 0;
    do {
        result = transfer_at_once(transfer, flags);
        if (result > 0 && transfer->pieces && (may_wait || stream >= 0)) {
            transfer->done += (SizeT)result;
            shared->activity++;
        }
    } while (result == -EAGAIN ? await_stream(wait->blocking, transfer->fd, stream)
                               : result > 0 && transfer->done);
    if (result == -EPIPE)
        current->expects_signal = true;
    call->result = transfer->done ? (Word)transfer->done : result;
    wait->can_restart &= transfer->done == 0;
    return result != -EAGAIN || !may_wait;
}

/* A blocking write ends only when all is written, and so does a read with MSG_WAITALL. */
static void describe_pieces(Transfer *transfer, const SystemCall *call) {
    const UWord *args = call->args;
    struct msghdr message = {.msg_iov = &transfer->whole, .msg_iovlen = 1};
    transfer->whole = (struct iovec){(void *)args[1], args[call->number == SYS_sendfile ? 3 : 2]};
    int flags_at = message_flags_argument(call->number);
    transfer->message_flags = flags_at ? (int)args[flags_at] : 0;
    if (call->number == SYS_recvmmsg || call->number == SYS_sendmmsg)
        return;
    if (call->number == SYS_recvmsg || call->number == SYS_sendmsg)
        program_read(&message, args[1], sizeof message);
    if (call->number == SYS_writev)
        message = (struct msghdr){.msg_iov = (struct iovec *)args[1], .msg_iovlen = args[2]};
    if (transfer->is_input) {
        int type = 0;
        socklen_t size = sizeof type;
        if ((transfer->message_flags & (MSG_WAITALL | MSG_PEEK)) != MSG_WAITALL ||
            KERNEL(SYS_getsockopt, transfer->fd, SOL_SOCKET, SO_TYPE, &type, &size) != 0 ||
            type != SOCK_STREAM)
            return;
    }
    transfer->pieces = message.msg_iov;
    transfer->piece_count = message.msg_iovlen;
}

static Time socket_timeout(const Transfer *transfer) {
    struct timeval timeout = {0};
    socklen_t size = sizeof timeout;
    if (S_ISSOCK(transfer->file.st_mode))
        KERNEL(SYS_getsockopt, transfer->fd, SOL_SOCKET, transfer->is_input ? SO_RCVTIMEO : SO_SNDTIMEO,
               &timeout, &size);
    return timeout.tv_sec || timeout.tv_usec ? time_from_timeval(timeout) : NEVER;
}

static bool is_signal_descriptor(int fd) {
    static const char name[] = "anon_inode:[signalfd]";
    char path[48];
    char target[sizeof name] = {0};
    VG_(sprintf)(path, "/proc/thread-self/fd/%d", fd);
    KERNEL(SYS_readlink, path, target, sizeof target - 1);
    return VG_(strcmp)(target, name) == 0;
}

static void finish_input(const Transfer *transfer, const SystemCall *call) {
    if (call->result == -EAGAIN)
        shared->has_missed_input = true;
    if (call->result < 0)
        return;
    bool accepts = call->number == SYS_accept || call->number == SYS_accept4;
    if (!(shared->findings.outside_causes & OUTSIDE_INPUT) &&
        leads_outside(accepts ? (int)call->result : transfer->fd, &transfer->file))
        wait_note_outside_input();
    if (call->number == SYS_read && (SizeT)call->result % sizeof(struct signalfd_siginfo) == 0 &&
        !(transfer->file.st_mode & S_IFMT) && is_signal_descriptor(transfer->fd))
        ids_amend_signal_records(call->args[1], (SizeT)call->result);
}

static bool never_blocks(const struct stat *file) {
    return S_ISREG(file->st_mode) || S_ISBLK(file->st_mode) || S_ISDIR(file->st_mode) ||
           (S_ISCHR(file->st_mode) && file->st_rdev >> 8 == MEMORY_DEVICES);
}

static void perform_transfer(BlockingCall *blocking, bool is_input) {
    SystemCall *call = &blocking->call;
    Transfer transfer = {.fd = (int)call->args[0], .is_input = is_input};
    if (KERNEL(SYS_fstat, transfer.fd, &transfer.file) != 0 || never_blocks(&transfer.file)) {
        call->result = kernel_perform(call);
        if (call->result == -EFBIG)
            current->expects_signal = true;
        if (is_input && call->result > 0 && random_is_device(&transfer.file))
            random_amend(call);
        return;
    }
    describe_pieces(&transfer, call);
    Time timeout = socket_timeout(&transfer);
    transfer.wait = (Wait){.blocking = blocking,
                           .attempt = attempt_transfer,
                           .polls = true,
                           .can_restart = timeout == NEVER,
                           .duration = timeout,
                           .timeout_result = -EAGAIN};
    wait_run(&transfer.wait);
    if (transfer.done) {
        call->result = (Word)transfer.done;
        current->expects_signal |= blocking->interruption != 0;
        blocking->interruption = 0;
    }
    if (is_input)
        finish_input(&transfer, call);
}

static bool attempt_splice(Wait *wait) {
    SystemCall *call = &wait->blocking->call;
    const int ends[] = {(int)call->args[0], (int)call->args[call->number == SYS_tee ? 1 : 2]};
    bool may_wait = !(call->args[call->number == SYS_tee ? 3 : 5] & SPLICE_F_NONBLOCK);
    for (int i = 0; i < 2; i++)
        if (may_wait && !is_ready(ends[i], i ? POLLOUT : POLLIN, 0) &&
            !(KERNEL(SYS_fcntl, ends[i], F_GETFL) & O_NONBLOCK))
            return false;
    wait_in_kernel(wait->blocking);
    return true;
}

/* These calls would bypass the seed, or move as much as a stream happens to hold. EINVAL is how the kernel
 * says that a file does not support them, and callers then read and write instead. */
static bool cannot_splice(int fd) {
    struct stat file;
    return KERNEL(SYS_fstat, fd, &file) == 0 && (random_is_device(&file) || stream_of(&file) >= 0);
}

static void await_selected_streams(const Poll *poll) {
    const UWord *args = poll->at_once.args;
    for (int fd = 0; fd < STANDARD_STREAMS && fd < (int)args[0]; fd++) {
        uint8_t first_bits = 0;
        if (args[fd ? 2 : 1] && program_read(&first_bits, args[fd ? 2 : 1], 1) && first_bits >> fd & 1)
            await_stream(poll->wait.blocking, fd, stream_of_descriptor(fd));
    }
}

static void await_polled_streams(const Poll *poll) {
    const UWord *args = poll->at_once.args;
    struct pollfd polled;
    for (UInt i = 0; i < (UInt)args[1] && program_read(&polled, args[0] + i * sizeof polled, sizeof polled);
         i++)
        if (polled.fd >= 0 && polled.fd < STANDARD_STREAMS && polled.events & (polled.fd ? POLLOUT : POLLIN))
            await_stream(poll->wait.blocking, polled.fd, stream_of_descriptor(polled.fd));
}

static void await_streams(const Poll *poll) {
    if (poll->at_once.number == SYS_select)
        await_selected_streams(poll);
    else if (poll->at_once.number == SYS_poll)
        await_polled_streams(poll);
    else
        for (int stream = 0; stream < STANDARD_STREAMS; stream++)
            if (streams_in_epoll[stream] && stream_of_descriptor(streams_in_epoll[stream] - 1) == stream)
                await_stream(poll->wait.blocking, streams_in_epoll[stream] - 1, stream);
}

static bool attempt_poll(Wait *wait) {
    const Poll *poll = (Poll *)wait;
    for (SizeT i = 0; poll->saved_sets && i < SELECT_SETS; i++)
        if (poll->at_once.args[1 + i])
            program_write(poll->at_once.args[1 + i], poll->saved_sets + i * poll->set_size, poll->set_size);
    await_streams(poll);
    wait->blocking->call.result = kernel_perform(&poll->at_once);
    return wait->blocking->call.result != 0;
}

static Time from_milliseconds(UWord timeout) {
    return (int)timeout < 0 ? NEVER : (Time)(int)timeout * MILLISECOND;
}

static void run_poll(BlockingCall *blocking, Poll *poll, Time duration) {
    poll->wait = (Wait){.blocking = blocking, .attempt = attempt_poll, .polls = true, .duration = duration};
    wait_run(&poll->wait);
}

static void perform_select(BlockingCall *blocking, Poll *poll, Time duration) {
    enum { MOST_DESCRIPTORS = 65536 };
    const UWord *args = blocking->call.args;
    struct timeval no_time = {0};
    poll->at_once = (SystemCall){SYS_select, {args[0], args[1], args[2], args[3], (UWord)&no_time}, 0};
    /* On the stack, because a signal may leave by a jump. */
    char saved_sets[SELECT_SETS * MOST_DESCRIPTORS / 8];
    poll->saved_sets = saved_sets;
    poll->set_size = ((unsigned)args[0] < MOST_DESCRIPTORS ? (unsigned)args[0] + 7 : MOST_DESCRIPTORS) / 8;
    for (SizeT i = 0; i < SELECT_SETS; i++)
        if (args[1 + i])
            program_read(saved_sets + i * poll->set_size, args[1 + i], poll->set_size);
    run_poll(blocking, poll, duration);
    for (SizeT i = 0; blocking->interruption && i < SELECT_SETS; i++)
        if (args[1 + i])
            program_write(args[1 + i], saved_sets + i * poll->set_size, poll->set_size);
}

/* For the calls whose time-out is a struct timespec. */
static void perform_precise_poll(BlockingCall *blocking, Poll *poll) {
    SystemCall *call = &blocking->call;
    const UWord *args = call->args;
    Addr timeout = args[call->number == SYS_ppoll ? 2 : call->number == SYS_pselect6 ? 4 : 3];
    Addr mask = call->number == SYS_pselect6 ? read_word_of_either(args[5], 0)
                                             : args[call->number == SYS_ppoll ? 3 : 4];
    blocking->blocked = read_word_of_either(mask, blocking->blocked);
    Time duration = NEVER;
    call->result = timeout ? time_read(timeout, &duration) : 0;
    if (call->result != 0)
        return;
    if (call->number == SYS_pselect6)
        perform_select(blocking, poll, duration);
    else
        run_poll(blocking, poll, duration);
    struct timespec left = time_to_timespec(poll->wait.duration);
    if (timeout && call->number != SYS_epoll_pwait2)
        program_write(timeout, &left, sizeof left);
}

static void perform_plain_select(BlockingCall *blocking, Poll *poll) {
    Addr timeout_at = blocking->call.args[4];
    struct timeval timeout = {0};
    if (timeout_at && !program_read(&timeout, timeout_at, sizeof timeout)) {
        blocking->call.result = -EFAULT;
    } else if (time_from_timeval(timeout) == NEVER) {
        blocking->call.result = -EINVAL;
    } else {
        perform_select(blocking, poll, timeout_at ? time_from_timeval(timeout) : NEVER);
        timeout = time_to_timeval(poll->wait.duration);
        if (timeout_at)
            program_write(timeout_at, &timeout, sizeof timeout);
    }
}

static bool perform_poll(BlockingCall *blocking) {
    const UWord *args = blocking->call.args;
    Word number = blocking->call.number;
    Poll poll = {.at_once = {SYS_epoll_wait, {args[0], args[1], args[2]}, 0}};
    if (number == SYS_poll || number == SYS_ppoll)
        poll.at_once = (SystemCall){SYS_poll, {args[0], args[1]}, 0};
    if (number == SYS_epoll_pwait)
        blocking->blocked = read_word_of_either(args[4], blocking->blocked);
    if (number == SYS_poll || number == SYS_epoll_wait || number == SYS_epoll_pwait)
        run_poll(blocking, &poll, from_milliseconds(args[number == SYS_poll ? 2 : 3]));
    else if (number == SYS_ppoll || number == SYS_pselect6 || number == SYS_epoll_pwait2)
        perform_precise_poll(blocking, &poll);
    else if (number == SYS_select)
        perform_plain_select(blocking, &poll);
    else
        return false;
    return true;
}

bool descriptors_perform(BlockingCall *blocking) {
    SystemCall *call = &blocking->call;
    struct stat source;
    switch (call->number) {
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_preadv2:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_accept:
    case SYS_accept4:
        perform_transfer(blocking, true);
        return true;
    case SYS_sendfile:
        if (KERNEL(SYS_fstat, call->args[1], &source) == 0 && random_is_device(&source))
            call->result = -EINVAL;
        else
            perform_transfer(blocking, false);
        return true;
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
        perform_transfer(blocking, false);
        return true;
    case SYS_splice:
    case SYS_tee:
        if (cannot_splice((int)call->args[0]) ||
            cannot_splice((int)call->args[call->number == SYS_tee ? 1 : 2]))
            call->result = -EINVAL;
        else
            wait_run(
                &(Wait){blocking, attempt_splice, .polls = true, .can_restart = true, .duration = NEVER});
        return true;
    default:
        return perform_poll(blocking);
    }
}

void descriptors_amend(const SystemCall *call) {
    const UWord *args = call->args;
    if (call->number == SYS_bind || call->number == SYS_listen || call->number == SYS_connect) {
        struct sockaddr_in6 address;
        unsigned port = port_of((int)args[0], SYS_getsockname, &address);
        shared->own_ports[port / 8] |= (uint8_t)(1 << port % 8);
    }
    int stream = call->number == SYS_epoll_ctl && call->result == 0 ? stream_of_descriptor((int)args[2]) : -1;
    if (stream >= 0)
        streams_in_epoll[stream] = args[1] == EPOLL_CTL_DEL ? 0 : (int)args[2] + 1;
}
