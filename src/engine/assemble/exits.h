/* The ways into and out of an assembled block.
 *
 * Most blocks end with a new thunk for the flags (see flags.h), and most replace it before they read it. So a
 * block stores neither that nor the program's address as it goes. Each exit jumps to a stub behind the block,
 * which stores them and goes on as VEX's own code would. When Valgrind chains the stub to a block that needs
 * neither, the exit is aimed straight at that block. */
#ifndef CPROF_ENGINE_ASSEMBLE_EXITS_H
#define CPROF_ENGINE_ASSEMBLE_EXITS_H

#include "engine/assemble/flags.h"

/* The thunk's four words, the direction flag, and the address, as they lie among the program's registers. */
enum {
    FIRST_DEFERRED = THUNK_AT,
    DEFERRED_WORDS = (offsetof(VexGuestArchState, guest_RIP) - FIRST_DEFERRED) / 8 + 1,
    DEFERRED_ADDRESS = DEFERRED_WORDS - 1,
};

/* The values that the program has given those words, where they are not yet stored. */
typedef struct {
    Operand words[DEFERRED_WORDS];
} Deferred;

void deferred_store(const Deferred *deferred);

/* Begins the code of the block that starts at an address, and whose highest byte is at another. r15 will
 * point to the variables. */
void exits_start_block(Addr first, Addr highest, const void *variables);

/* Says that a fact holds from here on, such as that a certain lump is being counted. The caller numbers its
 * facts, and 0 is for none. The code from `since` to here made sure of it. If the block begins with that
 * code, then other blocks' exits at which the fact already holds will jump past it. */
void exits_know(uint32_t fact, const uint8_t *since);

void exits_add(Condition condition, IRJumpKind kind, Addr target, const Deferred *deferred);
void exits_add_indirect(Operand target, const Deferred *deferred);

/* Writes the stubs. */
void exits_end_block(bool needs_thunk);

/* Takes into the assembly an instruction that VEX has written at its end, and improves it. */
void exits_adapt(size_t length);

#endif
