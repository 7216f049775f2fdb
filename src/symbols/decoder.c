#include "symbols/decoder.h"

#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/sorted.h"

#include <capstone.h>

enum { LONGEST_INSTRUCTION = 15, CACHE_BITS = 15 };

/* A program repeats few instructions very often. A newer one replaces an older with the same hash. */
typedef struct {
    uint8_t bytes[LONGEST_INSTRUCTION];
    Decoding decoding;
} Cached;

struct Decoder {
    ObjectFile *object;
    GStringChunk *strings;
    cs_arch architecture;
    csh capstone;
    cs_insn *instruction;
    GString *text;
    Cached *cache; /* only for x86; elsewhere the meaning of bytes can depend on their address */
    uint32_t count;
    GHashTable *slots;     /* from each address that the loader fills with a symbol's, to that symbol */
    GHashTable *demangled; /* by the symbol's own pointer */
};

static const struct {
    unsigned machine, class;
    cs_arch architecture;
    unsigned mode;
} processors[] = {
    {EM_X86_64, ELFCLASS64, CS_ARCH_X86, CS_MODE_64},
    {EM_X86_64, ELFCLASS32, CS_ARCH_X86, CS_MODE_64},
    {EM_386, ELFCLASS32, CS_ARCH_X86, CS_MODE_32},
    {EM_AARCH64, ELFCLASS64, CS_ARCH_ARM64, 0},
    {EM_ARM, ELFCLASS32, CS_ARCH_ARM, CS_MODE_ARM},
    {EM_PPC64, ELFCLASS64, CS_ARCH_PPC, CS_MODE_64},
    {EM_PPC, ELFCLASS32, CS_ARCH_PPC, CS_MODE_32},
    {EM_S390, ELFCLASS64, CS_ARCH_SYSZ, 0},
    {EM_MIPS, ELFCLASS64, CS_ARCH_MIPS, CS_MODE_MIPS64},
    {EM_MIPS, ELFCLASS32, CS_ARCH_MIPS, CS_MODE_MIPS32},
#if CS_API_MAJOR == 5
    {EM_RISCV, ELFCLASS64, CS_ARCH_RISCV, CS_MODE_RISCV64 | CS_MODE_RISCVC},
#endif
};

static GHashTable *read_slots(const ObjectFile *file) {
    GHashTable *slots = g_hash_table_new(NULL, NULL);
    for (ElfSection section = {0}; object_file_next_section(file, &section);) {
        GElf_Shdr symbols_header;
        Elf_Scn *symbols = elf_getscn(file->elf, section.header.sh_link);
        if (section.header.sh_type != SHT_RELA || !gelf_getshdr(symbols, &symbols_header) ||
            symbols_header.sh_type != SHT_DYNSYM)
            continue;
        Elf_Data *relocations = elf_getdata(section.handle, NULL);
        GElf_Rela slot;
        GElf_Sym symbol;
        for (int i = 0; gelf_getrela(relocations, i, &slot); i++)
            if (GELF_R_SYM(slot.r_info) &&
                gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(slot.r_info), &symbol))
                g_hash_table_insert(slots, GSIZE_TO_POINTER(slot.r_offset),
                                    elf_strptr(file->elf, symbols_header.sh_link, symbol.st_name));
    }
    return slots;
}

Decoder *decoder_new(ObjectFile *object, GStringChunk *strings) {
    bool big_endian = object->header.e_ident[EI_DATA] == ELFDATA2MSB;
    for (size_t i = 0; i < G_N_ELEMENTS(processors); i++) {
        Decoder decoder = {.object = object, .strings = strings, .architecture = processors[i].architecture};
        unsigned mode = processors[i].mode | (big_endian ? (unsigned)CS_MODE_BIG_ENDIAN : 0);
        if (processors[i].machine != object->header.e_machine ||
            processors[i].class != object_file_class(object) ||
            cs_open(decoder.architecture, (cs_mode)mode, &decoder.capstone) != CS_ERR_OK)
            continue;
        if (decoder.architecture == CS_ARCH_X86)
            cs_option(decoder.capstone, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
        decoder.instruction = cs_malloc(decoder.capstone);
        decoder.text = g_string_new(NULL);
        decoder.cache = g_new0(Cached, 1 << CACHE_BITS);
        decoder.slots = read_slots(object);
        decoder.demangled = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        return g_memdup2(&decoder, sizeof decoder);
    }
    return NULL;
}

void decoder_free(Decoder *decoder) {
    cs_free(decoder->instruction, 1);
    cs_close(&decoder->capstone);
    g_string_free(decoder->text, true);
    g_free(decoder->cache);
    g_hash_table_unref(decoder->slots);
    g_hash_table_unref(decoder->demangled);
    g_free(decoder);
}

static bool run_capstone(Decoder *decoder, const uint8_t *bytes, size_t size, uint64_t address) {
    return cs_disasm_iter(decoder->capstone, &bytes, &size, &address, decoder->instruction);
}

/* Capstone 4 lacks these, which Valgrind runs. Each is read as another with the same operands. */
static bool run_with_stand_in(Decoder *decoder, const uint8_t *bytes, size_t size) {
    static const struct {
        uint8_t opcode, stand_in_opcode;
        const char *name, *stand_in_name;
    } missing[] = {
        {0x5a, 0x1a, "vbroadcasti128", "vbroadcastf128"},
        {0x1e, 0xae, "rdsspd", "rdgsbasel"},
        {0x1e, 0xae, "rdsspq", "rdgsbaseq"},
        {0x0d, 0x18, "prefetch", "prefetchnta"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(missing); i++) {
        uint8_t copy[LONGEST_INSTRUCTION];
        uint8_t *opcode = memchr(memcpy(copy, bytes, size), missing[i].opcode, size);
        if (!opcode)
            continue;
        *opcode = missing[i].stand_in_opcode;
        if (run_capstone(decoder, copy, size, 0) &&
            strcmp(decoder->instruction->mnemonic, missing[i].stand_in_name) == 0) {
            g_strlcpy(decoder->instruction->mnemonic, missing[i].name, CS_MNEMONIC_SIZE);
            return true;
        }
    }
    return false;
}

/* Whether a general register gives the size of the operands. A count in %cl does not. */
static bool has_sized_register(const cs_insn *instruction) {
    const char *operands = instruction->op_str;
    unsigned id = instruction->id;
    bool shifts = id == X86_INS_SHL || id == X86_INS_SAL || id == X86_INS_SHR || id == X86_INS_SAR ||
                  id == X86_INS_ROL || id == X86_INS_ROR || id == X86_INS_RCL || id == X86_INS_RCR;
    if (shifts && g_str_has_prefix(operands, "%cl, "))
        operands += strlen("%cl, ");
    bool converts = g_str_has_prefix(instruction->mnemonic + (*instruction->mnemonic == 'v'), "cvtsi2");
    if (converts || id == X86_INS_CRC32)
        return *operands == '%' && operands[3] != ':';
    for (const char *at = operands; *at; at++) {
        if (*at == '(')
            at += strcspn(at, ")") - 1;
        else if (*at == '%' && at[1] && at[2] && at[3] != ':')
            return true;
    }
    return false;
}

/* Capstone gives nearly every mnemonic a suffix for its size. GNU's tools do so only where nothing else tells
 * it, and theirs is the spelling that people search for. */
static void append_x86_mnemonic(Decoder *decoder, const uint8_t *bytes) {
    const cs_insn *instruction = decoder->instruction;
    const char *mnemonic = instruction->mnemonic;
    unsigned id = instruction->id;
    bool transfers = id == X86_INS_CALL || id == X86_INS_JMP || id == X86_INS_RET;
    if (id == X86_INS_WAIT)
        mnemonic = "fwait";
    else if (g_str_has_suffix(mnemonic, "movd") && (id == X86_INS_MOVQ || id == X86_INS_VMOVQ))
        mnemonic = cs_insn_name(decoder->capstone, id);
    else if (transfers && !strchr(mnemonic, ' '))
        text_append(decoder->text, *bytes == 0xf3 ? "repz " : *bytes == 0x3e ? "notrack " : "");

    const char *space = strrchr(mnemonic, ' ');
    const char *word = space ? space + 1 : mnemonic;
    const char *stem = cs_insn_name(decoder->capstone, id);
    size_t length = strlen(word);
    bool has_suffix =
        length == strlen(stem) + 1 && strchr("bwlq", word[length - 1]) && g_str_has_prefix(word, stem);
    bool drops_suffix = has_suffix && (transfers || id == X86_INS_PUSH || id == X86_INS_POP ||
                                       has_sized_register(instruction));
    text_append_bytes(decoder->text, mnemonic, strlen(mnemonic) - drops_suffix);
}

/* As GNU's tools have them: constants without a sign, no space after a comma, 0x before every number but a
 * scale, and a scale of 1. */
static void append_x86_operands(GString *out, const cs_insn *instruction) {
    static const char suffixes[] = "bwlq";
    char *operands = (char *)instruction->op_str;
    const char *suffix = strchr(suffixes, instruction->mnemonic[strlen(instruction->mnemonic) - 1]);
    /* Capstone 4 writes a negative constant with a sign, and Capstone 5 some as unsigned decimal numbers. */
    bool is_decimal = *operands == '$' && strspn(operands + 1, "0123456789") > 1;
    if (suffix && (is_decimal || g_str_has_prefix(operands, "$-"))) {
        uint64_t constant = g_ascii_strtoull(operands + 1, &operands, 0);
        text_append(out, "$0x");
        text_append_hex(out, constant & UINT64_MAX >> (64 - (8 << (suffix - suffixes))));
    }
    unsigned commas = 0;
    for (const char *at = operands; *at; at++) {
        bool is_digit = g_ascii_isdigit(*at) && !g_ascii_isalnum(at[1]) && at[1] != ')' &&
                        (at == operands || strchr("$-*: ", at[-1]));
        commas = *at == '(' ? 0 : commas + (*at == ',');
        if (is_digit)
            text_append(out, "0x");
        else if (*at == ')' && commas == 1)
            text_append(out, ",1");
        if (*at != ' ')
            g_string_append_c(out, *at);
    }
}

/* Takes the last operand off if it is an address, which shows in that it moves with the instruction. */
static void find_target_operand(Decoder *decoder, const uint8_t *bytes, uint64_t address,
                                Decoding *decoding) {
    enum { FAR = 1 << 28 };
    char *operands = decoder->instruction->op_str;
    char *space = strrchr(operands, ' ');
    char *last = space ? space + 1 : operands;
    const char *number = last + (*last == '#');
    char *end;
    uint64_t target = g_ascii_isdigit(*number) ? g_ascii_strtoull(number, &end, 0) : 0;
    if (!target || *end)
        return;
    cs_insn here = *decoder->instruction;
    bool moves = run_capstone(decoder, bytes, here.size, address + FAR) && strcmp(here.op_str, operands) != 0;
    *decoder->instruction = here;
    if (moves) {
        *(space ? space : operands) = '\0';
        decoding->target = TARGET_OPERAND;
        decoding->distance = (int64_t)(target - address);
    }
}

static void find_target_in_memory(const char *operation, Decoding *decoding) {
    const char *start = strstr(operation, "(%rip)");
    if (!start)
        return;
    while (!strchr(" ,*:", start[-1]))
        start--;
    decoding->target = TARGET_MEMORY;
    decoding->distance = g_ascii_strtoll(start, NULL, 16) + decoding->length;
}

static void describe(Decoder *decoder, const uint8_t *bytes, uint64_t address, Decoding *decoding) {
    const cs_insn *instruction = decoder->instruction;
    *decoding = (Decoding){.length = instruction->size, .number = decoder->count++};
    find_target_operand(decoder, bytes, address, decoding);
    GString *text = g_string_truncate(decoder->text, 0);
    if (decoder->architecture == CS_ARCH_X86) {
        append_x86_mnemonic(decoder, bytes);
        append_x86_operands(g_string_append_c(text, ' '), instruction);
        find_target_in_memory(text->str, decoding);
    } else {
        g_string_printf(text, "%s %s", instruction->mnemonic, instruction->op_str);
    }
    decoding->operation =
        g_string_chunk_insert_len(decoder->strings, text->str, (gssize)text->len - !*instruction->op_str);
}

/* The address of a function in Thumb code is odd. Where there is no symbol, the entry point tells. */
static bool is_thumb(ObjectFile *object, uint64_t address) {
    const ElfSymbol *function = object_file_function_at(object, address | 1);
    return (function ? function->address : object->header.e_entry) & 1;
}

static Cached *cache_entry(const Decoder *decoder, const uint8_t *bytes, size_t length) {
    uint32_t hash = 1;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ bytes[i]) * 0x9e3779b1;
    return &decoder->cache[hash >> (32 - CACHE_BITS)];
}

static bool holds(const Cached *entry, const uint8_t *bytes, size_t length) {
    return length && entry->decoding.length == length && memcmp(entry->bytes, bytes, length) == 0;
}

/* No instruction is the start of another, so bytes that have been a whole instruction are one here too. */
static bool decode_x86(Decoder *decoder, const uint8_t *bytes, size_t size, uint64_t address,
                       size_t likely_length, Decoding *decoding) {
    Cached *entry = cache_entry(decoder, bytes, likely_length);
    if (!holds(entry, bytes, likely_length)) {
        if (!run_capstone(decoder, bytes, size, address) && !run_with_stand_in(decoder, bytes, size))
            return false;
        size_t length = decoder->instruction->size;
        entry = cache_entry(decoder, bytes, length);
        if (!holds(entry, bytes, length)) {
            memcpy(entry->bytes, bytes, length);
            describe(decoder, bytes, address, &entry->decoding);
        }
    }
    *decoding = entry->decoding;
    return true;
}

bool decoder_decode(Decoder *decoder, uint64_t address, uint64_t likely_length, Decoding *decoding) {
    if (decoder->architecture == CS_ARCH_ARM) {
        cs_option(decoder->capstone, CS_OPT_MODE,
                  is_thumb(decoder->object, address) ? CS_MODE_THUMB : CS_MODE_ARM);
        address &= ~UINT64_C(1);
    }
    size_t size;
    const uint8_t *bytes = object_file_code(decoder->object, address, &size);
    if (bytes && decoder->architecture == CS_ARCH_X86)
        return decode_x86(decoder, bytes, MIN(size, LONGEST_INSTRUCTION), address,
                          likely_length <= MIN(size, LONGEST_INSTRUCTION) ? likely_length : 0, decoding);
    if (!bytes || !run_capstone(decoder, bytes, size, address))
        return false;
    describe(decoder, bytes, address, decoding);
    return true;
}

static const ElfSymbol *find_symbol(ObjectFile *object, uint64_t address) {
    const ElfSymbol *symbol = object_file_function_at(object, address);
    if (symbol || (symbol = object_file_variable_at(object, address)))
        return symbol;
    /* A function without a size holds only its first address. */
    const GArray *functions = object_file_functions(object);
    size_t count = sorted_count_up_to(functions, sizeof *symbol, address);
    symbol = count ? &g_array_index(functions, ElfSymbol, count - 1) : NULL;
    return symbol && symbol->address == address ? symbol : NULL;
}

/* A stub has no symbol. It jumps through the slot of its function, after at most an endbr64. */
static const char *find_stub(Decoder *decoder, uint64_t address) {
    Decoding step;
    if (decoder_decode(decoder, address, 0, &step) && strcmp(step.operation, "endbr64") == 0)
        address += step.length;
    bool jumps = decoder_decode(decoder, address, 0, &step) && step.target == TARGET_MEMORY &&
                 strstr(step.operation, "jmp");
    const char *section = jumps ? object_file_section_at(decoder->object, address) : NULL;
    return section && g_str_has_prefix(section, ".plt")
               ? g_hash_table_lookup(decoder->slots, GSIZE_TO_POINTER(address + (uint64_t)step.distance))
               : NULL;
}

static const char *readable(Decoder *decoder, const char *symbol) {
    char *name = g_hash_table_lookup(decoder->demangled, symbol);
    if (!name) {
        g_autofree char *without_version = g_strndup(symbol, strcspn(symbol, "@"));
        g_hash_table_insert(decoder->demangled, (char *)symbol, name = demangle(without_version));
    }
    return name;
}

void decoder_append_target(Decoder *decoder, uint64_t address, GString *out) {
    text_append_hex(out, address);
    const ElfSymbol *symbol = find_symbol(decoder->object, address);
    const char *name = symbol ? symbol->name : g_hash_table_lookup(decoder->slots, GSIZE_TO_POINTER(address));
    const char *stub = name ? NULL : find_stub(decoder, address);
    if (!name && !stub)
        return;
    text_append(out, " <");
    text_append(out, readable(decoder, stub ? stub : name));
    if (symbol && address > symbol->address) {
        text_append(out, "+0x");
        text_append_hex(out, address - symbol->address);
    }
    text_append(out, stub ? "@plt>" : ">");
}
