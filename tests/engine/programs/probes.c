/* What random instructions cannot test: loads that matter only for their faults, faults where blocks are
 * joined, the growth of the stack, and a jump to code that is replaced. */
#include <alloca.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, DEPTH = 3000 };

static char *guard;
static volatile int faults;
static volatile long fault_address;

static void allow(int number, siginfo_t *about, void *context) {
    (void)number, (void)about;
    fault_address = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    faults++;
    mprotect(guard, PAGE, PROT_READ);
}

#define PROBE(instructions)                                                                                  \
    mprotect(guard, PAGE, PROT_NONE);                                                                        \
    __asm__ volatile("" instructions : : "D"(guard) : "rax", "rcx", "cc", "memory");                         \
    printf("%d\n", faults)

static void probe(void) {
    PROBE("testb %%al, (%%rdi); mov -8(%%rdi), %%rcx; cmp %%rcx, %%rax");
    PROBE("mov (%%rdi), %%rax; mov -8(%%rdi), %%rcx; xor %%eax, %%eax");
    PROBE("mov -4(%%rdi), %%rax; mov %%eax, %%eax");
}

/* Each goes to first_load, which gives the bytes pushed since its caller began. The return before that starts
 * a block, which Valgrind then continues in first_load. */
long call_into_fault(const char *guarded), jump_into_fault(const char *guarded);
extern const char first_load[];
__asm__(".pushsection .text\n"
        "call_into_fault: call 1f; mov %rsp, %rdx; call first_load; mov %rdx, %rsp; ret\n"
        "jump_into_fault: call 1f; mov %rsp, %rdx; jmp first_load\n"
        "first_load: mov (%rdi), %eax; add %rdx, %rax; sub %rsp, %rax; 1: ret; .popsection");

static void fault_after(long (*transfer)(const char *)) {
    mprotect(guard, PAGE, PROT_NONE);
    long pushed = transfer(guard);
    printf("%ld pushed, at %ld\n", pushed, fault_address - (long)first_load);
}

void divide_by_zero(void);
extern const char division[], after_division[];
__asm__(".pushsection .text; divide_by_zero: xor %ecx, %ecx; mov %edi, %eax; xor %edx, %edx\n"
        "division: div %ecx; after_division: ret; .popsection");

static void skip_division(int number, siginfo_t *about, void *context) {
    (void)number, (void)about;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    fault_address = registers[REG_RIP];
    registers[REG_RIP] = (greg_t)after_division;
}

/* Each level pushes more than a red zone, and then uses the end of its own. */
long descend(long depth);
__asm__(".pushsection .text; descend: .rept 40; push %rdi; .endr; mov %rdi, -128(%rsp)\n"
        "xor %eax, %eax; dec %rdi; js 1f; call descend\n"
        "1: .rept 40; pop %rdx; add %rdx, %rax; .endr; ret; .popsection");

static __attribute__((noinline)) long use_large_frame(size_t size) {
    volatile char *bytes = alloca(size);
    bytes[0] = 1;
    return bytes[0] + descend(DEPTH);
}

/* The first page compares its arguments, and jumps to the second. Only some of the endings read the flags. */
static void replace_code(void) {
    static const char start[] = "\x31\xc0\x39\xf7\xe9\xf7\x0f\0"; /* xor eax, eax; cmp edi, esi; jmp */
    static const char endings[][4] = {
        "\x83\xc0\x07\xc3", /* add eax, 7; ret */
        "\x0f\x92\xc0\xc3", /* setb al; ret */
    };
    char *code =
        mmap(NULL, (size_t)2 * PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, start, sizeof start);
    for (int round = 0; round < 4; round++) {
        memcpy(code + PAGE, endings[round % 2], sizeof *endings);
        for (int i = 0; i < 4; i++)
            printf("%d", ((int (*)(int, int))code)(i, 2));
    }
}

int main(void) {
    replace_code();
    printf("%ld\n", descend(DEPTH) + use_large_frame(2 << 20));
    guard = (char *)mmap(NULL, (size_t)2 * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + PAGE;
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = allow, .sa_flags = SA_SIGINFO}, NULL);
    probe();
    fault_after(call_into_fault);
    fault_after(jump_into_fault);
    sigaction(SIGFPE, &(struct sigaction){.sa_sigaction = skip_division, .sa_flags = SA_SIGINFO}, NULL);
    divide_by_zero();
    printf("divided at %ld\n", fault_address - (long)division);
    printf("%ld\n", use_large_frame(4 << 20));
    return 0;
}
