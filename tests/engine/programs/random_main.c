/* Runs each of test_assemble.c's cases on several inputs, and prints a hash of all that it left behind. With
 * an argument, some of their instructions fault, and a handler lets them go on. */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

/* The registers and the data come first, and then the stack; see random_runner.s. */
enum { INPUT_WORDS = 80 + 320, MACHINE_WORDS = INPUT_WORDS + 128, ROUNDS = 6, ARITHMETIC_FLAGS = 0x8d5 };
extern uint64_t machine[MACHINE_WORDS];
extern const void *const cases[];
void run_case(const void *code);

const uint8_t seven = 7;
static uint64_t target, divisor = 3, nothing;
uint64_t *unmapped = &target, *zero = &divisor;

/* Each input is a window on these words. */
enum { INPUTS = 2048 };
static uint64_t inputs[INPUTS + INPUT_WORDS];

static uint64_t hash;

static void add_to_hash(uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 29;
}

static void resume(int number, siginfo_t *about, void *context) {
    (void)about;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    for (int i = REG_R8; i <= REG_RIP; i++)
        add_to_hash((uint64_t)registers[i]);
    add_to_hash(registers[REG_EFL] & ARITHMETIC_FLAGS);
    registers[REG_R13] = (greg_t)(number == SIGFPE ? &divisor : &target);
    registers[REG_RBX] += 1;
}

static void handle_faults(void) {
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_sigaction = resume, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGFPE, &action, NULL);
    unmapped = NULL;
    zero = &nothing;
}

/* Half of the words lie at the edge of some width, where flags and extensions differ. */
static void fill_inputs(void) {
    uint64_t seed = 1;
    for (int i = 0; i < INPUTS + INPUT_WORDS; i++) {
        seed = seed * 6364136223846793005 + 1442695040888963407;
        uint64_t edge = ((uint64_t)(seed >> 40 & 1) << ((8 << (seed >> 41 & 3)) - 1)) - (seed >> 43 & 1);
        inputs[i] = seed >> 63 ? seed ^ seed >> 32 ^ seed << 7 : edge;
    }
}

int main(int argc, char **argv) {
    (void)argv;
    if (argc > 1)
        handle_faults();
    fill_inputs();
    for (uint64_t i = 0; cases[i]; i++) {
        hash = 0;
        for (uint64_t round = 0; round < ROUNDS; round++) {
            memcpy(machine, &inputs[(i * ROUNDS + round) % INPUTS], INPUT_WORDS * sizeof *inputs);
            run_case(cases[i]);
            for (int word = 0; word < MACHINE_WORDS; word++)
                add_to_hash(machine[word]);
            add_to_hash(target);
        }
        printf("case%lu %lx\n", i, hash);
    }
    return 0;
}
