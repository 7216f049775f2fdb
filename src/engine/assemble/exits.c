#include "engine/assemble/exits.h"

#include "engine/system/core.h"

#include <libvex_trc_values.h>
#include <pub_tool_libcbase.h>

/* An assembled block has this layout:
 *
 *     the time check      counts down the thread's turn; a jump forward skips it
 *     the setup           loads r15; a jump forward from another assembled block skips it too
 *     the statements      with a jump for each exit
 *     a stub for each     stores the address and then the thunk, calls Valgrind, and ends in a StubNote
 *     a BlockNote
 *     the time check's stub
 *
 * VEX's time check is padded to the same size, and the fourth byte tells the two apart. */
enum { CHECK_SIZE = 9, SETUP_SIZE = 6, CHECK_MARK_AT = 3, CHECK_MARK = 0x0f };

/* To chain a stub, Valgrind turns its call into a jump. In VEX's own code, which has no note, that call
 * follows `mov [rbp + N], r11`. */
enum { CHAIN_SIZE = 13, VEX_MARK_AT = -7 };
static const uint8_t vex_mark[] = {0x4c, 0x89, 0x9d, offsetof(VexGuestArchState, guest_RIP), 0, 0, 0};

/* Distances are backward from the stub's call. */
typedef struct {
    uint32_t fact; /* that holds at the exit; see exits_know */
    uint16_t to_jump_end;
    uint8_t to_stub, to_thunk; /* the second is 0 if the stub stores none */
    bool skips_check;
} StubNote;

typedef struct {
    uint32_t fact;     /* that the block begins by making sure of */
    uint8_t past_fact; /* where that code ends, from the block's start */
    bool needs_thunk;
} BlockNote;

typedef struct {
    Cursor jump_end;
    IRJumpKind kind;
    uint32_t fact;
    Addr target;
    Deferred deferred;
} Exit;

enum { MOST_EXITS = 32 };

static struct {
    Addr first, highest;
    uint32_t fact;
    BlockNote note;
    Exit exits[MOST_EXITS];
    unsigned exit_count;
} block;

void deferred_store(const Deferred *deferred) {
    int thunk_words = flags_count_words(deferred->words[0]);
    for (int i = 0; i < DEFERRED_WORDS; i++)
        if (deferred->words[i].kind != OPERAND_NONE && (i < thunk_words || i >= THUNK_WORDS))
            encode_store(operand_guest(FIRST_DEFERRED + 8 * i, 8), deferred->words[i]);
}

void exits_start_block(Addr first, Addr highest, const void *variables) {
    block.first = first;
    block.highest = highest;
    block.exit_count = block.fact = block.note.fact = 0;
    put(&assembly.at, "\xff\x4d", offsetof(VexGuestArchState, host_EvC_COUNTER), 1); /* dec dword [rbp + N] */
    encode_jump(CONDITION_SIGN);
    encode_load(R15, operand_constant((Addr)variables));
}

void exits_know(uint32_t fact, const uint8_t *since) {
    block.fact = fact;
    if (since == assembly.start + CHECK_SIZE + SETUP_SIZE)
        block.note = (BlockNote){.fact = fact, .past_fact = (uint8_t)(assembly.at - assembly.start)};
}

static bool is_plain(IRJumpKind kind) {
    return kind == Ijk_Boring || kind == Ijk_Call;
}

void exits_add(Condition condition, IRJumpKind kind, Addr target, const Deferred *deferred) {
    if (block.exit_count == MOST_EXITS ||
        !(is_plain(kind) || kind == Ijk_SigSEGV || kind == Ijk_InvalICache)) {
        assembly_fail();
        return;
    }
    Exit *exit = &block.exits[block.exit_count++];
    *exit = (Exit){encode_jump(condition), kind, block.fact, target, *deferred};
    exit->deferred.words[DEFERRED_ADDRESS].kind = OPERAND_NONE;
}

static void put_jump(Cursor *at, const void *target) {
    put(at, "\x49\xc7\xc3", (Addr)target, 4); /* mov r11, N */
    put_bytes(at, "\x41\xff\xe3");            /* jmp r11 */
}

/* For the target in rax. With the first try in Valgrind's cache made here, and not in its dispatcher, the
 * processor predicts each of the program's jumps and returns apart. */
static void put_lookup(Cursor *at) {
    enum { SET_COUNT_BITS = 13, SET_SIZE_BITS = 6 };
    put_bytes(at, "\x89\xc1");                                 /* mov ecx, eax */
    put(at, "\xc1\xe9", SET_COUNT_BITS, 1);                    /* shr ecx, N */
    put_bytes(at, "\x31\xc1");                                 /* xor ecx, eax */
    put(at, "\x81\xe1", (1 << SET_COUNT_BITS) - 1, 4);         /* and ecx, N */
    put(at, "\xc1\xe1", SET_SIZE_BITS, 1);                     /* shl ecx, N */
    put(at, "\x48\x3b\x81", (Addr)VG_(tt_fast), 4);            /* cmp rax, [rcx + N] */
    put(at, "\x75", 6, 1);                                     /* jne over the next */
    put(at, "\xff\xa1", (Addr)VG_(tt_fast) + sizeof(Addr), 4); /* jmp [rcx + N] */
    put_jump(at, VG_(disp_cp_xindir));
}

void exits_add_indirect(Operand target, const Deferred *deferred) {
    Deferred all = *deferred;
    all.words[DEFERRED_ADDRESS] = target = operand_in_register(target, 8);
    deferred_store(&all);
    encode_load(RAX, target);
    put_lookup(&assembly.at);
}

static void put_address(Addr address) {
    encode_store(operand_guest(offsetof(VexGuestArchState, guest_RIP), 8), operand_constant(address));
}

static void put_note(const void *note, size_t size) {
    __builtin_memcpy(assembly.at, note, size);
    assembly.at += size;
}

static void put_stub(const Exit *exit) {
    Cursor *at = &assembly.at;
    Cursor stub = *at;
    aim(exit->jump_end, stub);
    put_address(exit->target);
    Cursor thunk = *at;
    deferred_store(&exit->deferred);
    if (!is_plain(exit->kind)) {
        put(at, "\xbd", exit->kind == Ijk_SigSEGV ? VEX_TRC_JMP_SIGSEGV : VEX_TRC_JMP_INVALICACHE,
            4); /* mov ebp, N */
        put_jump(at, VG_(disp_cp_xassisted));
        return;
    }
    StubNote note = {exit->fact, (uint16_t)(*at - exit->jump_end), (uint8_t)(*at - stub),
                     (uint8_t)(*at - thunk), exit->target > block.highest};
    put(at, "\x49\xbb",
        (Addr)(note.skips_check ? VG_(disp_cp_chain_me_to_fastEP) : VG_(disp_cp_chain_me_to_slowEP)),
        8);                        /* mov r11, N */
    put_bytes(at, "\x41\xff\xd3"); /* call r11 */
    put_note(&note, sizeof note);
}

void exits_end_block(bool needs_thunk) {
    for (unsigned i = 0; i < block.exit_count && !assembly.has_failed; i++)
        put_stub(&block.exits[i]);
    block.note.needs_thunk = needs_thunk;
    put_note(&block.note, sizeof block.note);
    aim(assembly.start + CHECK_SIZE, assembly.at);
    put_address(block.first);
    encode(4, 0xff, 4, operand_guest(offsetof(VexGuestArchState, host_EvC_FAILADDR), 8)); /* jmp */
}

static BlockNote note_of_block(const uint8_t *code) {
    int32_t to_stub;
    BlockNote note;
    __builtin_memcpy(&to_stub, code + CHECK_SIZE - sizeof to_stub, sizeof to_stub);
    __builtin_memcpy(&note, code + CHECK_SIZE + to_stub - sizeof note, sizeof note);
    return note;
}

/* Lets the exit whose stub has this call skip what the target does not need. Without a target, or with one of
 * VEX's, the exit goes through the whole stub. */
static void aim_exit(Cursor call, const uint8_t *target) {
    if (VG_(memcmp)(call + VEX_MARK_AT, vex_mark, sizeof vex_mark) == 0)
        return;
    StubNote stub;
    __builtin_memcpy(&stub, call + CHAIN_SIZE, sizeof stub);
    Cursor jump_end = call - stub.to_jump_end;
    const uint8_t *code = target ? target - (stub.skips_check ? CHECK_SIZE : 0) : NULL;
    if (!code || code[CHECK_MARK_AT] != CHECK_MARK || !fits_32_bits(2 * (uint64_t)(code - call))) {
        aim(jump_end, call - stub.to_stub);
        return;
    }
    BlockNote note = note_of_block(code);
    if (stub.skips_check)
        target = stub.fact && stub.fact == note.fact ? code + note.past_fact : target + SETUP_SIZE;
    aim(jump_end, stub.to_thunk && note.needs_thunk ? call - stub.to_thunk : target);
}

VexInvalRange __wrap_LibVEX_Chain(VexArch host, VexEndness order, void *call, const void *called,
                                  const void *target) {
    aim_exit(call, target);
    return __real_LibVEX_Chain(host, order, call, called, target);
}

VexInvalRange __wrap_LibVEX_UnChain(VexArch host, VexEndness order, void *call, const void *target,
                                    const void *called) {
    aim_exit(call, NULL);
    return __real_LibVEX_UnChain(host, order, call, target, called);
}

Int __wrap_LibVEX_evCheckSzB(VexArch host) {
    (void)host;
    return CHECK_SIZE;
}

void exits_adapt(size_t length) {
    enum { STORE_SIZE = 7 };
    const uint8_t *code = assembly.at;
    assembly.at += length;
    if (code == assembly.start)
        put_bytes(&assembly.at, "\x90"); /* nop, to fill the time check */
    /* VEX's indirect jump stores its target, and goes to the dispatcher. */
    uint8_t dispatch[16];
    Cursor end = dispatch;
    put_jump(&end, VG_(disp_cp_xindir));
    size_t dispatch_size = (size_t)(end - dispatch);
    if (length != STORE_SIZE + dispatch_size || VG_(memcmp)(code + STORE_SIZE, dispatch, dispatch_size) != 0)
        return;
    assembly.at -= dispatch_size;
    put_number(&assembly.at, code[0], 1); /* mov rax, the register that was stored */
    put(&assembly.at, "\x89", 0xc0 | (code[2] & 0x38), 1);
    put_lookup(&assembly.at);
}
