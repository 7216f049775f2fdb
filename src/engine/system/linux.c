#include "engine/system/linux.h"

#include <pub_tool_basics.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_libcproc.h>
#include <pub_tool_libcsignal.h>
#include <pub_tool_vki.h>
#include <pub_tool_vkiscnums.h>

enum { MAX_CORES = 8192 };

intptr_t linux_call(intptr_t number, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e,
                    uintptr_t f) {
    register uintptr_t fourth __asm__("r10") = d;
    register uintptr_t fifth __asm__("r8") = e;
    register uintptr_t sixth __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}

static bool clone_thread(LinuxThread *thread, void (*body)(void *), void *argument) {
    /* Sharing the descriptor table keeps the thread from holding open what the program closes. */
    UWord flags = VKI_CLONE_VM | VKI_CLONE_FS | VKI_CLONE_FILES | VKI_CLONE_SIGHAND | VKI_CLONE_THREAD |
                  VKI_CLONE_CHILD_CLEARTID;
    register _Atomic uint32_t *cleared_at_exit __asm__("r10") = &thread->running;
    Word result = __NR_clone;
    __asm__ volatile("syscall\n"
                     "test %%rax, %%rax\n"
                     "jnz 1f\n"
                     "mov %%rdx, %%rdi\n"
                     "call *%%rbx\n"
                     "mov %[exit], %%eax\n"
                     "xor %%edi, %%edi\n"
                     "syscall\n"
                     "1:"
                     : "+a"(result)
                     : "D"(flags), "S"(thread->stack + sizeof thread->stack), "r"(cleared_at_exit), "b"(body),
                       "d"(argument), [exit] "i"(__NR_exit)
                     : "rcx", "r11", "memory", "cc");
    thread->id = (uint32_t)result;
    return result > 0;
}

bool linux_thread_start(LinuxThread *thread, void (*body)(void *), void *argument) {
    vki_sigset_t all;
    vki_sigset_t before;
    VG_(memset)(&all, 0xff, sizeof all);
    VG_(sigprocmask)(VKI_SIG_SETMASK, &all, &before);
    thread->running = 1;
    bool started = clone_thread(thread, body, argument);
    VG_(sigprocmask)(VKI_SIG_SETMASK, &before, NULL);
    return started;
}

void linux_thread_join(LinuxThread *thread) {
    while (thread->running != 0)
        linux_wait(&thread->running, 1);
    /* The kernel reports the end a moment before it takes the thread out of the process. */
    while (KERNEL(__NR_tgkill, VG_(getpid)(), thread->id, 0) == 0)
        KERNEL(__NR_sched_yield);
}

void linux_wait(_Atomic uint32_t *word, uint32_t expected) {
    KERNEL(__NR_futex, word, VKI_FUTEX_WAIT, expected);
}

void linux_wake(_Atomic uint32_t *word) {
    KERNEL(__NR_futex, word, VKI_FUTEX_WAKE, 1);
}

bool linux_allows_two_cores(void) {
    UChar mask[MAX_CORES / 8] = {0};
    KERNEL(__NR_sched_getaffinity, 0, sizeof mask, mask);
    UInt cores = 0;
    for (SizeT i = 0; i < sizeof mask; i++)
        cores += (UInt)__builtin_popcount(mask[i]);
    return cores >= 2;
}

bool linux_path_is_missing(uintptr_t path) {
    struct vki_stat status;
    return KERNEL(__NR_stat, path, &status, 0) == -VKI_ENOENT;
}

void *linux_map(size_t size) {
    enum { LARGE_MAPPING = 4 << 20, MADVISE_HUGE_PAGES = 14 };
    Word address =
        KERNEL(__NR_mmap, 0, size, VKI_PROT_READ | VKI_PROT_WRITE, VKI_MAP_PRIVATE | VKI_MAP_ANONYMOUS, -1);
    if (address >= 0 && size >= LARGE_MAPPING)
        KERNEL(__NR_madvise, address, size, MADVISE_HUGE_PAGES, 0, 0);
    return address < 0 ? NULL : (void *)address;
}

void *linux_remap(void *pages, size_t size, size_t new_size) {
    Word address = KERNEL(__NR_mremap, pages, size, new_size, VKI_MREMAP_MAYMOVE);
    return address < 0 ? NULL : (void *)address;
}

void linux_unmap(void *pages, size_t size) {
    KERNEL(__NR_munmap, pages, size);
}

void linux_exit(int status) {
    for (;;)
        KERNEL(__NR_exit_group, status);
}

static bool connect_to(Word socket, const struct vki_sockaddr_un *address) {
    Word result;
    do
        result = KERNEL(__NR_connect, socket, address, sizeof *address);
    while (result == -VKI_EINTR);
    return result == 0;
}

int linux_connect(const char *folder, const char *name) {
    struct vki_sockaddr_un address = {.sun_family = VKI_AF_UNIX};
    /* A socket's path is short, so a long one is reached through a descriptor of its folder. */
    Word detour = -1;
    if (VG_(strlen)(folder) + VG_(strlen)(name) + 2 > sizeof address.sun_path) {
        detour = KERNEL(__NR_open, folder, VKI_O_RDONLY, 0);
        VG_(sprintf)(address.sun_path, "/proc/self/fd/%ld/%s", detour, name);
    } else {
        VG_(sprintf)(address.sun_path, "%s/%s", folder, name);
    }
    Word socket = KERNEL(__NR_socket, VKI_AF_UNIX, VKI_SOCK_STREAM, 0);
    if (socket >= 0 && !connect_to(socket, &address)) {
        KERNEL(__NR_close, socket);
        socket = -1;
    }
    if (detour >= 0)
        KERNEL(__NR_close, detour);
    return (int)socket;
}

static bool transfer(Word call, int socket, UWord bytes, size_t size, UWord flags) {
    for (size_t done = 0; done < size;) {
        Word count = KERNEL(call, socket, bytes + done, size - done, flags, 0);
        if (count <= 0 && count != -VKI_EINTR)
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

bool linux_send(int socket, const void *bytes, size_t size) {
    enum { NO_SIGPIPE = 0x4000 };
    return transfer(__NR_sendto, socket, (UWord)bytes, size, NO_SIGPIPE);
}

bool linux_receive(int socket, void *bytes, size_t size) {
    return transfer(__NR_recvfrom, socket, (UWord)bytes, size, 0);
}
