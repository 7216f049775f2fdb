#include "run/disassemble.h"

#include "model/text.h"
#include "run/code.h"

#include <string.h>
#include <sys/stat.h>

struct Disassembly {
    Profiler *profiler;
    Objdump objdump;
    GPtrArray *codes;    /* of Code */
    GHashTable *by_path; /* each Code, or NULL for a file that is not at hand */
    Code *last;
};

static void code_free(void *data) {
    Code *code = data;
    g_array_unref(code->wanted);
    g_array_unref(code->decodings);
    g_ptr_array_unref(code->jobs);
    g_clear_pointer(&code->symbols, symbols_free);
    g_free(code);
}

void disassembly_free(Disassembly *all) {
    g_ptr_array_unref(all->codes);
    g_hash_table_unref(all->by_path);
    g_free(all);
}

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

/* Unless it is `needed`, an instruction is wanted only if others of its object are. */
static void want(Disassembly *all, uint32_t number, bool needed) {
    const Site *site = tally_key(&all->profiler->sites, number);
    const Function *function = profiler_function(all->profiler, site->function);
    const char *path = function->object;
    void *code = all->last && all->last->path == path ? all->last : NULL;
    if (!code && path && !g_hash_table_lookup_extended(all->by_path, path, NULL, &code) && needed) {
        code = add_code(all, path);
        g_hash_table_insert(all->by_path, (char *)path, code);
    }
    all->last = code;
    uint64_t address = code && profiler_is_sampled(all->profiler)
                           ? relocate(all->profiler, code, site->address, function->name)
                           : site->address;
    if (code && address)
        g_array_append_vals(all->last->wanted, &(Wanted){address, number, UNDECODED, 0}, 1);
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

/* Runs of neighbours from all over the profile tell whether a file is the one that ran. */
static void want_probes(Disassembly *all) {
    enum { PLACES = 256, IN_A_ROW = 4 };
    uint32_t sites = all->profiler->sites.count;
    for (uint32_t place = 0; place < sites; place += sites / PLACES + IN_A_ROW)
        for (uint32_t site = place; site < MIN(place + IN_A_ROW, sites); site++)
            want(all, site, false);
}

Disassembly *disassembly_new(Profiler *profiler, const GArray *rows) {
    Disassembly *all = g_new(Disassembly, 1);
    *all = (Disassembly){.profiler = profiler,
                         .codes = g_ptr_array_new_with_free_func(code_free),
                         .by_path = g_hash_table_new(NULL, NULL)};
    for (uint32_t site = 0; !rows && site < profiler->sites.count; site++)
        want(all, site, true);
    for (size_t i = 0; rows && i < rows->len; i++)
        if (row_is_in(row_at(rows, i), SIDE_NOW))
            want(all, row_at(rows, i)->site, true);
    if (rows)
        want_probes(all);
    decode(all);
    return all;
}

/* NULL if it is unknown, or not among the `shown` sites. */
static const Decoding *shown_decoding(const Code *code, const Wanted *wanted, const bool *shown) {
    return !shown || shown[wanted->site] ? code_decoding(code, wanted) : NULL;
}

static bool needs_symbols(const Code *code, const bool *shown) {
    for (size_t i = 0; i < code->wanted->len; i++) {
        const Decoding *decoding = shown_decoding(code, code_wanted(code, i), shown);
        if (decoding && decoding->relative)
            return true;
    }
    return false;
}

static void set_texts(const Code *code, const bool *shown, const char **texts) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < code->wanted->len; i++) {
        const Wanted *wanted = code_wanted(code, i);
        const Decoding *decoding = shown_decoding(code, wanted, shown);
        if (!decoding)
            continue;
        texts[wanted->site] = decoding->operation;
        if (!*decoding->ending)
            continue;
        text_append(g_string_truncate(text, 0), decoding->operation);
        text_append(text, decoding->ending);
        if (decoding->relative)
            symbols_append_target(code->symbols,
                                  wanted->address + (uint64_t)(decoding->reach + wanted->further), text);
        texts[wanted->site] = g_string_chunk_insert_len(code->strings, text->str, (gssize)text->len);
    }
}

const char **disassembly_texts(Disassembly *all, const GArray *rows) {
    size_t sites = all->profiler->sites.count;
    g_autofree bool *shown = rows ? g_new0(bool, sites) : NULL;
    for (size_t i = 0; rows && i < rows->len; i++)
        if (row_is_in(row_at(rows, i), SIDE_NOW))
            shown[row_at(rows, i)->site] = true;
    Code **codes = (Code **)all->codes->pdata;
    for (size_t i = 0; i < all->codes->len; i++)
        if (!codes[i]->symbols && needs_symbols(codes[i], shown))
            codes[i]->symbols = symbols_new(&all->objdump, codes[i]->path);
    objdump_finish(&all->objdump);
    const char **texts = g_new0(const char *, sites);
    for (size_t i = 0; i < all->codes->len; i++)
        set_texts(codes[i], shown, texts);
    return texts;
}

/* The digits of 0xadd or 0xdec spell mnemonics, so only an expression that has 0x itself gets to see them. */
static bool selects(Pattern *opcode, const char *operation, GString *masked) {
    g_string_assign(masked, operation);
    for (char *at = masked->str; !strstr(pattern_text(opcode), "0x") && (at = strstr(at, "0x"));)
        for (at += 2; g_ascii_isxdigit(*at); at++)
            *at = g_ascii_isdigit(*at) ? *at : '_';
    return pattern_match_bytes(opcode, masked->str, masked->len);
}

bool disassembly_select(const Disassembly *all, Pattern *opcode) {
    Profiler *profiler = all->profiler;
    g_free(profiler->selected);
    profiler->selected = g_new0(bool, profiler->sites.count);
    g_autoptr(GString) masked = g_string_new(NULL);
    bool found = false;
    for (size_t i = 0; i < all->codes->len; i++) {
        const Code *code = all->codes->pdata[i];
        g_autofree bool *matches = g_new(bool, code->decodings->len);
        for (size_t number = 0; number < code->decodings->len; number++) {
            const char *operation = g_array_index(code->decodings, Decoding, number).operation;
            matches[number] = operation && selects(opcode, operation, masked);
        }
        for (size_t number = 0; number < code->wanted->len; number++) {
            const Wanted *wanted = code_wanted(code, number);
            if (code_decoding(code, wanted)) {
                profiler->selected[wanted->site] = matches[wanted->decoding];
                found = true;
            }
        }
    }
    return found;
}
