/* objdump needs seconds for the code of a large program. But only part of that ran, and most of its
 * instructions have the same bytes as others. So the distinct ones are copied out, end to end, and objdump
 * decodes those.
 *
 * An instruction's length is not known before it is decoded. What is copied is a piece that holds it: the
 * bytes up to the next wanted address, or, in an open piece, as many as any instruction has. */
#include "symbols/code.h"

#include "base/tally.h"
#include "base/text.h"

#include <string.h>

enum { OPEN = 15, PIECES_PER_RUN = 16 << 10 };

/* It follows an open piece, which may end inside an instruction, or any piece that is taken apart. Every tail
 * of it is one no-op, so that the decoder is in step again at its end. */
static const uint8_t padding[OPEN - 1] = {0x66, 0x66, 0x66, 0x66, 0x66, 0x66, 0x66,
                                          0x66, 0x66, 0x66, 0x66, 0x66, 0x66, 0x90};

typedef struct {
    uint8_t bytes[OPEN];
    uint8_t length;
} Piece;

/* What one run of objdump decodes. */
typedef struct {
    Code *code;
    uint32_t first_decoding;
    uint32_t count;
    bool apart;
    uint8_t lengths[];
} Batch;

static size_t padding_after(const Batch *batch, uint32_t piece) {
    return batch->apart || batch->lengths[piece] == OPEN ? sizeof padding : 0;
}

/* The space before the address that ends a jump, a call or a remark on a %rip operand; or NULL. */
static const char *before_target(const char *line) {
    const char *space = strrchr(line, ' ');
    if (!space || space[1] != '0' || space[2] != 'x')
        return NULL;
    const char *word = space;
    while (word > line && word[-1] != ' ')
        word--;
    return *word == '#' || *word == 'j' || g_str_has_prefix(word, "call") || g_str_has_prefix(word, "loop") ||
                   g_str_has_prefix(word, "xbegin")
               ? space
               : NULL;
}

static Decoding decoding_of(const char *line, uint64_t address, GStringChunk *strings) {
    const char *space = before_target(line);
    if (!space)
        return (Decoding){.operation = g_string_chunk_insert(strings, line), .ending = ""};
    bool remark = space[-1] == '#';
    return (Decoding){.operation = g_string_chunk_insert_len(strings, line, space - line - (remark ? 2 : 0)),
                      .ending = remark ? " # " : " ",
                      .reach = (int64_t)(g_ascii_strtoull(space, NULL, 16) - address),
                      .relative = true};
}

/* An instruction counts if it begins with its piece and ends within it, for then no other byte had a say. One
 * that would overlap the next wanted address stays unknown. */
static void read_batch(void *context, Input *text) {
    const Batch *batch = context;
    Code *code = batch->code;
    uint32_t piece = 0;
    uint64_t start = 0;
    Decoding candidate = {0};
    uint64_t address;
    for (const char *line; piece < batch->count && (line = objdump_instruction(text, &address));) {
        if (candidate.operation && address <= start + batch->lengths[piece])
            g_array_index(code->decodings, Decoding, batch->first_decoding + piece) = candidate;
        for (; piece < batch->count && start < address; piece++)
            start += batch->lengths[piece] + padding_after(batch, piece);
        candidate = start == address ? decoding_of(line, address, code->strings) : (Decoding){0};
    }
}

typedef struct {
    Code *code;
    Binutils *binutils;
    bool apart;
    const uint8_t *file;
    size_t size;
    GElf_Phdr segment; /* the one last used */
    Tally pieces;
    uint32_t first_decoding;
    uint32_t sent;
} Packer;

static void send_pieces(Packer *packer) {
    uint32_t count = packer->pieces.count - packer->sent;
    if (!count)
        return;
    Batch *batch = g_malloc(sizeof *batch + count);
    *batch = (Batch){packer->code, packer->first_decoding + packer->sent, count, packer->apart};
    g_ptr_array_add(packer->code->jobs, batch);
    g_array_set_size(packer->code->decodings, batch->first_decoding + count);
    g_autoptr(GString) bytes = g_string_new(NULL);
    for (uint32_t i = 0; i < count; i++) {
        const Piece *piece = tally_key(&packer->pieces, packer->sent++);
        batch->lengths[i] = piece->length;
        text_append_bytes(bytes, (const char *)piece->bytes, piece->length);
        text_append_bytes(bytes, (const char *)padding, padding_after(batch, i));
    }
    /* It shows where the last instruction ends. */
    text_append_bytes(bytes, (const char *)padding, sizeof padding);
    binutils_start(packer->binutils,
                   (const char *[]){OBJDUMP_LISTING, "--disassemble-all", "--target=binary",
                                    "--architecture=i386:x86-64", "/dev/stdin", NULL},
                   bytes, (RunReader){read_batch, batch});
}

static Piece piece_of(const uint8_t *bytes, size_t length) {
    Piece piece = {.length = (uint8_t)length};
    memcpy(piece.bytes, bytes, length);
    return piece;
}

/* Where the distance begins in a call or jump that has one of 32 bits; or 0. */
static size_t distance_at(const uint8_t *bytes, size_t length) {
    enum { CALL = 0xe8, JUMP = 0xe9, ESCAPE = 0x0f, CONDITIONAL = 0x80 };
    size_t at = bytes[0] == CALL || bytes[0] == JUMP                     ? 1
                : bytes[0] == ESCAPE && (bytes[1] & 0xf0) == CONDITIONAL ? 2
                                                                         : 0;
    return at + sizeof(int32_t) <= length ? at : 0;
}

static void add_piece(Packer *packer, Wanted *wanted, const uint8_t *bytes, size_t length) {
    enum { WAIT = 0x9b, NOP = 0x90 };
    /* A wait runs and counts on its own, but objdump would join it to what follows. */
    Piece piece = *bytes == WAIT ? (Piece){{WAIT, NOP}, 2} : piece_of(bytes, length);
    /* Such jumps are many, and alike but for their distance. */
    size_t distance = distance_at(bytes, length);
    if (distance) {
        memcpy(&wanted->further, bytes + distance, sizeof wanted->further);
        wanted->further = GINT32_FROM_LE(wanted->further);
        piece = piece_of(bytes, distance);
        piece.length += sizeof wanted->further;
    }
    uint32_t number = TALLY_ABSENT;
    /* No instruction is the start of another, so a shorter piece with the same start holds the same one. */
    for (size_t shorter = 1; piece.length == OPEN && shorter < OPEN && number == TALLY_ABSENT; shorter++) {
        Piece start = piece_of(bytes, shorter);
        number = tally_find(&packer->pieces, &start);
    }
    wanted->decoding =
        packer->first_decoding + (number == TALLY_ABSENT ? tally_add(&packer->pieces, &piece) : number);
    if (packer->pieces.count - packer->sent == PIECES_PER_RUN)
        send_pieces(packer);
}

static bool holds(const GElf_Phdr *segment, uint64_t address) {
    return segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
           address - segment->p_vaddr < segment->p_filesz;
}

/* Where the address is in the file, with a whole open piece after it; or 0. */
static size_t offset_of(Packer *packer, uint64_t address) {
    GElf_Phdr *segment = &packer->segment;
    for (int i = 0; !holds(segment, address) && gelf_getphdr(packer->code->elf, i, segment);)
        i++;
    uint64_t offset = segment->p_offset + (address - segment->p_vaddr);
    return holds(segment, address) && offset < packer->size - OPEN ? offset : 0;
}

static bool is_prefix(uint8_t byte) {
    switch (byte) {
    case 0x26:
    case 0x2e:
    case 0x36:
    case 0x3e:
    case 0x40 ... 0x4f:
    case 0x64 ... 0x67:
    case 0xf0:
    case 0xf2:
    case 0xf3:
        return true;
    default:
        return false;
    }
}

/* `starts` has a bit for each byte of the file at which a wanted instruction begins. */
static size_t length_at(const Packer *packer, const uint8_t *starts, size_t offset) {
    uint32_t following;
    memcpy(&following, starts + offset / 8, sizeof following);
    following = GUINT32_FROM_LE(following) >> offset % 8 | 1U << OPEN;
    /* Code may jump over a prefix, as glibc does over a lock. */
    size_t least = 1;
    while (least < OPEN && is_prefix(packer->file[offset + least - 1]))
        least++;
    return least + (size_t)__builtin_ctz(following >> least);
}

bool code_decode_packed(Code *code, Binutils *binutils, bool apart) {
    GElf_Ehdr header;
    if (!gelf_getehdr(code->elf, &header) || header.e_machine != EM_X86_64 ||
        header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    Packer packer = {
        .code = code, .binutils = binutils, .apart = apart, .first_decoding = code->decodings->len};
    packer.file = (const uint8_t *)elf_rawfile(code->elf, &packer.size);
    if (!packer.file)
        return false;
    g_autofree uint8_t *starts = g_malloc0(packer.size / 8 + sizeof(uint32_t));
    for (size_t i = 0; i < code->wanted->len; i++) {
        size_t offset = offset_of(&packer, code_wanted(code, i)->address);
        starts[offset / 8] |= (uint8_t)(1U << offset % 8);
    }
    tally_init(&packer.pieces, sizeof(Piece), 0);
    /* Open pieces cost objdump more, so they wait until the others are there to stand in for them. */
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    for (size_t i = 0; i < code->wanted->len; i++) {
        Wanted *wanted = code_wanted(code, i);
        if (code_decoding(code, wanted))
            continue;
        size_t offset = offset_of(&packer, wanted->address);
        size_t length = length_at(&packer, starts, offset);
        if (offset && length == OPEN)
            g_ptr_array_add(open, wanted);
        else if (offset)
            add_piece(&packer, wanted, packer.file + offset, length);
    }
    for (size_t i = 0; i < open->len; i++) {
        Wanted *wanted = open->pdata[i];
        add_piece(&packer, wanted, packer.file + offset_of(&packer, wanted->address), OPEN);
    }
    send_pieces(&packer);
    tally_clear(&packer.pieces);
    return true;
}
