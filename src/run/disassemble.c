#include "run/disassemble.h"

#include "run/code.h"

#include <string.h>
#include <sys/stat.h>

/* The asker of an instruction that only helps to tell whether a file is the one that ran. */
#define PROBE UINT32_MAX

typedef struct {
    Profiler *profiler;
    Objdump objdump;
    GPtrArray *codes;    /* of Code */
    GHashTable *by_path; /* each Code, or NULL for a file that is not at hand */
    Code *last;
} Disassembly;

static void code_free(void *data) {
    Code *code = data;
    g_array_unref(code->wanted);
    g_array_unref(code->decodings);
    g_ptr_array_unref(code->jobs);
    g_clear_pointer(&code->symbols, symbols_free);
    g_free(code);
}

static Disassembly disassembly_of(Profiler *profiler) {
    return (Disassembly){.profiler = profiler,
                         .codes = g_ptr_array_new_with_free_func(code_free),
                         .by_path = g_hash_table_new(NULL, NULL)};
}

static void disassembly_clear(Disassembly *all) {
    g_ptr_array_unref(all->codes);
    g_hash_table_unref(all->by_path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Disassembly, disassembly_clear)

static Code *add_code(Disassembly *all, const char *path) {
    Profiler *profiler = all->profiler;
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
        profiler_note(profiler, "%s is not at hand, so its instructions are not disassembled", path);
        return NULL;
    }
    if (profiler->taken && modified_at(&status) > profiler->taken)
        profiler_note(profiler, "%s is newer than the profile, so its instructions may be others now", path);
    Code *code = g_new(Code, 1);
    *code = (Code){.path = path,
                   .wanted = g_array_new(false, false, sizeof(Wanted)),
                   .decodings = g_array_new(false, true, sizeof(Decoding)),
                   .strings = profiler->names,
                   .jobs = g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(all->codes, code);
    if (profiler_is_sampled(profiler)) {
        code->symbols = symbols_new(&all->objdump, path);
        objdump_finish(&all->objdump);
    }
    return code;
}

/* perf's addresses depend on where the object was loaded, so they are found again from symbol and offset.
 * Those that cannot be become 0. */
static uint64_t relocate(const Profiler *profiler, const Code *code, uint64_t address, const char *function) {
    uint32_t row = tally_find(&profiler->callgrind.offsets, &(Instruction){code->path, address});
    int64_t offset = row == TALLY_ABSENT ? -1 : *tally_counts(&profiler->callgrind.offsets, row);
    uint64_t start = symbols_find_function(code->symbols, function);
    return start && offset >= 0 ? start + (uint64_t)offset : 0;
}

static void want(Disassembly *all, const char *path, uint64_t address, const char *function, uint32_t asker) {
    void *code = all->last;
    if (!path)
        return;
    if (!(all->last && all->last->path == path) &&
        !g_hash_table_lookup_extended(all->by_path, path, NULL, &code) && asker != PROBE) {
        code = add_code(all, path);
        g_hash_table_insert(all->by_path, (char *)path, code);
    }
    all->last = code;
    if (!code || all->last->path != path)
        return;
    Wanted wanted = {profiler_is_sampled(all->profiler) ? relocate(all->profiler, code, address, function)
                                                        : address,
                     asker, UNDECODED};
    if (wanted.address)
        g_array_append_val(all->last->wanted, wanted);
}

static void want_site(Disassembly *all, uint32_t number, uint32_t asker) {
    const Site *site = tally_key(&all->profiler->sites, number);
    const Function *function = profiler_function(all->profiler, site->function);
    want(all, function->object, site->address, function->name, asker);
}

static bool is_whole(const Code *code) {
    for (size_t i = 0; i < code->wanted->len; i++)
        if (!code_decoding(code, code_wanted(code, i)))
            return false;
    return true;
}

/* Instructions that overlap are rare in the file that ran, and common in any other build. */
static bool is_another_build(const Code *code) {
    return code->misfits > 1 + code->fits / 100;
}

static void decode(Disassembly *all) {
    Code **codes = (Code **)all->codes->pdata;
    for (size_t i = 0; i < all->codes->len; i++)
        if (!code_decode_packed(codes[i], &all->objdump, true))
            code_decode_in_place(codes[i], &all->objdump);
    objdump_finish(&all->objdump);
    for (size_t i = 0; i < all->codes->len; i++) {
        if (is_another_build(codes[i])) {
            profiler_note(
                all->profiler,
                "%s is another build than the one that ran, so its instructions are not disassembled",
                codes[i]->path);
            g_array_set_size(codes[i]->wanted, 0);
        } else if (!is_whole(codes[i])) {
            code_decode_packed(codes[i], &all->objdump, false);
        }
    }
    objdump_finish(&all->objdump);
    if (all->objdump.missing)
        profiler_note(all->profiler,
                      "objdump cannot be run, so instructions are not disassembled; install binutils");
    for (size_t i = 0; i < all->codes->len && !all->objdump.missing; i++)
        if (!is_whole(codes[i]))
            profiler_note(all->profiler, "objdump could not disassemble all the instructions of %s",
                          codes[i]->path);
}

static bool needs_symbols(const Code *code) {
    for (size_t i = 0; i < code->wanted->len; i++) {
        const Decoding *decoding = code_decoding(code, code_wanted(code, i));
        if (decoding && decoding->relative && code_wanted(code, i)->asker != PROBE)
            return true;
    }
    return false;
}

static void set_texts(const Code *code, GArray *rows) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < code->wanted->len; i++) {
        const Wanted *wanted = code_wanted(code, i);
        const Decoding *decoding = code_decoding(code, wanted);
        if (!decoding || wanted->asker == PROBE)
            continue;
        row_at(rows, wanted->asker)->text = decoding->operation;
        if (!*decoding->ending)
            continue;
        g_string_append(g_string_assign(text, decoding->operation), decoding->ending);
        if (decoding->relative)
            symbols_append_target(code->symbols, wanted->address + (uint64_t)decoding->reach, text);
        row_at(rows, wanted->asker)->text =
            g_string_chunk_insert_len(code->strings, text->str, (gssize)text->len);
    }
}

void disassemble_rows(Profiler *profiler, GArray *rows) {
    enum { PROBED_PLACES = 256, PROBES_IN_A_ROW = 4 };
    g_auto(Disassembly) all = disassembly_of(profiler);
    for (uint32_t i = 0; i < rows->len; i++) {
        const Label *label = &row_at(rows, i)->label;
        if (row_is_in(row_at(rows, i), SIDE_NOW))
            want(&all, label->object, label->address, label->function, i);
    }
    uint32_t sites = profiler->sites.count;
    for (uint32_t place = 0; place < sites; place += sites / PROBED_PLACES + PROBES_IN_A_ROW)
        for (uint32_t site = place; site < MIN(place + PROBES_IN_A_ROW, sites); site++)
            want_site(&all, site, PROBE);
    decode(&all);
    Code **codes = (Code **)all.codes->pdata;
    for (size_t i = 0; i < all.codes->len; i++)
        if (!codes[i]->symbols && needs_symbols(codes[i]))
            codes[i]->symbols = symbols_new(&all.objdump, codes[i]->path);
    objdump_finish(&all.objdump);
    for (size_t i = 0; i < all.codes->len; i++)
        set_texts(codes[i], rows);
}

/* The digits of 0xadd or 0xdec spell mnemonics, so only an expression that has 0x itself gets to see them. */
static bool selects(Pattern *opcode, const char *operation, GString *masked) {
    g_string_assign(masked, operation);
    for (char *at = masked->str; !strstr(pattern_text(opcode), "0x") && (at = strstr(at, "0x"));)
        for (at += 2; g_ascii_isxdigit(*at); at++)
            *at = g_ascii_isdigit(*at) ? *at : '_';
    return pattern_match_bytes(opcode, masked->str, masked->len);
}

bool disassemble_select(Profiler *profiler, Pattern *opcode) {
    g_auto(Disassembly) all = disassembly_of(profiler);
    for (uint32_t site = 0; site < profiler->sites.count; site++)
        want_site(&all, site, site);
    decode(&all);
    g_free(profiler->selected);
    profiler->selected = g_new0(bool, profiler->sites.count);
    g_autoptr(GString) masked = g_string_new(NULL);
    bool found = false;
    for (size_t i = 0; i < all.codes->len; i++) {
        const Code *code = all.codes->pdata[i];
        g_autofree bool *matches = g_new(bool, code->decodings->len);
        for (size_t number = 0; number < code->decodings->len; number++) {
            const char *operation = g_array_index(code->decodings, Decoding, number).operation;
            matches[number] = operation && selects(opcode, operation, masked);
        }
        for (size_t number = 0; number < code->wanted->len; number++) {
            const Wanted *wanted = code_wanted(code, number);
            if (code_decoding(code, wanted)) {
                profiler->selected[wanted->asker] = matches[wanted->decoding];
                found = true;
            }
        }
    }
    return found;
}
