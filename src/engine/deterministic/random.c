#include "engine/deterministic/random.h"

#include "engine/deterministic/shared.h"

#include <elf.h>
#include <sys/uio.h>

enum { AUXILIARY_RANDOM_BYTES = 16, STREAM_LENGTH_BITS = 40, RANDOM_DEVICE = 0x108, URANDOM_DEVICE = 0x109 };

static uint64_t key;

/* SplitMix64's output function. It maps different inputs to different outputs. */
static uint64_t scramble(uint64_t value) {
    value *= 0x9e3779b97f4a7c15;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

/* The streams are separate stretches of one sequence, so no two share even a word. */
static uint64_t next_word(void) {
    return scramble(key + ((uint64_t)current->id << STREAM_LENGTH_BITS) + current->random_words++);
}

void random_fill(void *bytes, SizeT size) {
    for (SizeT done = 0; done < size; done += sizeof(uint64_t)) {
        uint64_t word = next_word();
        if (size - done >= sizeof word)
            __builtin_memcpy((char *)bytes + done, &word, sizeof word);
        else
            VG_(memcpy)((char *)bytes + done, &word, size - done);
    }
}

void random_start(uint64_t seed) {
    key = scramble(seed);
    for (const UWord *entry = VG_(client_auxv); entry[0] != AT_NULL; entry += 2)
        if (entry[0] == AT_RANDOM)
            random_fill((void *)entry[1], AUXILIARY_RANDOM_BYTES);
}

bool random_is_device(const struct stat *file) {
    return S_ISCHR(file->st_mode) && (file->st_rdev == RANDOM_DEVICE || file->st_rdev == URANDOM_DEVICE);
}

void random_amend(const SystemCall *call) {
    SizeT left = (SizeT)call->result;
    if (call->number == SYS_getrandom || call->number == SYS_read || call->number == SYS_pread64) {
        random_fill((void *)call->args[call->number != SYS_getrandom], left);
        return;
    }
    for (const struct iovec *piece = (const struct iovec *)call->args[1]; left > 0; piece++) {
        SizeT size = piece->iov_len < left ? piece->iov_len : left;
        random_fill(piece->iov_base, size);
        left -= size;
    }
}

/* VEX wants 32 random bits, and above them the flag for success. */
static ULong draw_for_instruction(void) {
    return (UInt)next_word() | 1ULL << 32;
}

void random_instrument(IRSB *block) {
    for (Int i = 0; i < block->stmts_used; i++) {
        IRCallee *helper = block->stmts[i]->tag == Ist_Dirty ? block->stmts[i]->Ist.Dirty.details->cee : NULL;
        if (helper && (VG_(strcmp)(helper->name, "amd64g_dirtyhelper_RDRAND") == 0 ||
                       VG_(strcmp)(helper->name, "amd64g_dirtyhelper_RDSEED") == 0))
            helper->addr = (void *)(Addr)draw_for_instruction;
    }
}
