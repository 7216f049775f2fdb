#include "symbols/code.h"

#include "base/pattern.h"

#include <inttypes.h>

enum {
    LONGEST_INSTRUCTION = 16,
    /* Starting objdump again costs about as much as disassembling this many bytes. */
    GAP_WORTH_A_RUN = 96 << 10,
    LONGEST_RANGE = 1 << 20,
    MOST_APART = 64,
};

typedef struct {
    Code *code;
    Wanted *first;
    Wanted *end;
} Range;

static void read_range(void *context, Input *text) {
    const Range *range = context;
    Code *code = range->code;
    /* A target with its label, or a remark. */
    g_autoptr(Pattern) ending = pattern_fixed(" (?:[#;@] )?[0-9a-f]+ <| // |$");
    Wanted *next = range->first;
    uint64_t address;
    for (const char *line; (line = objdump_instruction(text, &address));) {
        while (next < range->end && next->address < address)
            next++;
        if (next == range->end || next->address != address || !pattern_match(ending, line))
            continue;
        for (; next < range->end && next->address == address; next++)
            next->decoding = code->decodings->len;
        Decoding decoding = {
            .operation = g_string_chunk_insert_len(code->strings, line, (gssize)pattern_start(ending, 0)),
            .ending = g_string_chunk_insert(code->strings, pattern_at(ending, 0))};
        g_array_append_val(code->decodings, decoding);
    }
}

static int by_address(const void *a, const void *b) {
    const Wanted *one = a;
    const Wanted *other = b;
    return (one->address > other->address) - (one->address < other->address);
}

void code_decode_in_place(Code *code, Binutils *binutils, bool apart) {
    g_array_sort(code->wanted, by_address);
    Wanted *end = code_wanted(code, code->wanted->len);
    uint64_t widest_gap = apart ? 1 : GAP_WORTH_A_RUN;
    size_t runs = 0;
    for (Wanted *first = code_wanted(code, 0), *last = first; first < end; first = ++last) {
        if (code_decoding(code, first))
            continue;
        if (apart && ++runs > MOST_APART)
            return;
        while (last + 1 < end && last[1].address - last->address < widest_gap &&
               last[1].address - first->address < LONGEST_RANGE)
            last++;
        g_autofree char *start = g_strdup_printf("--start-address=0x%" PRIx64, first->address);
        g_autofree char *stop =
            g_strdup_printf("--stop-address=0x%" PRIx64, last->address + LONGEST_INSTRUCTION);
        Range *range = g_memdup2(&(Range){code, first, last + 1}, sizeof *range);
        g_ptr_array_add(code->jobs, range);
        binutils_start(
            binutils, (const char *[]){OBJDUMP_LISTING, "--disassemble", start, stop, "--", code->path, NULL},
            NULL, (RunReader){read_range, range});
    }
}
