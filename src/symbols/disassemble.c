#include "symbols/disassemble.h"

#include "base/text.h"
#include "symbols/code.h"
#include "symbols/targets.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct Disassembly {
    Profiler *profiler;
    Binutils binutils;
    GPtrArray *codes;    /* of Code */
    GHashTable *by_path; /* each Code, or NULL for a file that is not at hand */
    Code *last;
    GHashTable *lost; /* the file names of the objects that are left out */
};

static void code_free(void *data) {
    Code *code = data;
    g_array_unref(code->wanted);
    g_array_unref(code->decodings);
    g_ptr_array_unref(code->jobs);
    g_clear_pointer(&code->functions, g_hash_table_unref);
    elf_end(code->elf);
    g_free(code);
}

void disassembly_free(Disassembly *all) {
    g_ptr_array_unref(all->codes);
    g_hash_table_unref(all->by_path);
    g_hash_table_unref(all->lost);
    g_clear_error(&all->binutils.failure);
    g_free(all);
}

static void lose(Disassembly *all, const char *path, const char *why) {
    profiler_note(all->profiler, "%s %s, so its instructions are not disassembled", path, why);
    g_hash_table_add(all->lost, (char *)text_file_name(path));
}

/* The file is mapped, and keeps no descriptor. */
static Elf *open_elf(const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    elf_cntl(elf, ELF_C_FDDONE);
    close(fd);
    return elf;
}

static Code *add_code(Disassembly *all, const char *path) {
    Profiler *profiler = all->profiler;
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
        lose(all, path, "is not at hand");
        return NULL;
    }
    bool newer = profiler->taken && modified_at(&status) > profiler->taken;
    if (newer)
        profiler_note(profiler, "%s is newer than the profile, so its instructions may be others now", path);
    Code *code = g_new(Code, 1);
    *code = (Code){.path = path,
                   .wanted = g_array_new(false, false, sizeof(Wanted)),
                   .decodings = g_array_new(false, true, sizeof(Decoding)),
                   .elf = open_elf(path),
                   .strings = profiler->names,
                   .newer = newer,
                   .jobs = g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(all->codes, code);
    if (profiler_is_sampled(profiler))
        code->functions = symbols_functions(code->elf, &all->binutils);
    return code;
}

/* perf's addresses depend on where the object was loaded, so they are found again from symbol and offset.
 * Those that cannot be become 0. */
static uint64_t relocate(const Profiler *profiler, const Code *code, uint64_t address, const char *function) {
    uint32_t row = tally_find(&profiler->perf.offsets, &(Instruction){code->path, address});
    int64_t offset = row == TALLY_ABSENT ? -1 : *tally_counts(&profiler->perf.offsets, row);
    uint64_t start = function ? GPOINTER_TO_SIZE(g_hash_table_lookup(code->functions, function)) : 0;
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

/* Another build has many addresses that do not fit its code. The right one can have a few: after a vfork or a
 * switch of stacks, Callgrind charges some of libc's addresses to the caller's object. False if there are
 * more.
 */
static bool drop_strays(Profiler *profiler, Code *code) {
    /* Near a misfit, what decodes may do so by chance. */
    enum { MOST_STRAYS = 16, DOUBTFUL_BYTES = 256 };
    g_auto(Tally) strays;
    tally_init(&strays, sizeof(uint64_t), 0);
    for (size_t i = 0; i < code->wanted->len && strays.count <= MOST_STRAYS; i++)
        if (!code_decoding(code, code_wanted(code, i)))
            tally_add(&strays, &code_wanted(code, i)->address);
    if (code->newer || strays.count > MOST_STRAYS)
        return false;
    unsigned kept = 0;
    for (size_t i = 0; i < code->wanted->len; i++) {
        const Wanted *wanted = code_wanted(code, i);
        bool near = false;
        for (uint32_t stray = 0; stray < strays.count; stray++)
            near |= wanted->address + DOUBTFUL_BYTES - *(const uint64_t *)tally_key(&strays, stray) <=
                    2U * (uint64_t)DOUBTFUL_BYTES;
        if (!near)
            *code_wanted(code, kept++) = *wanted;
    }
    if (kept)
        profiler_note(profiler,
                      "the code of %s near 0x%" PRIx64
                      " does not fit the profile, so it is not disassembled; it may be another build",
                      code->path, *(const uint64_t *)tally_key(&strays, 0));
    g_array_set_size(code->wanted, kept);
    return kept > 0;
}

static void decode(Disassembly *all) {
    Code **codes = (Code **)all->codes->pdata;
    for (int apart = 0; apart <= 1; apart++) {
        for (size_t i = 0; i < all->codes->len; i++)
            if (!is_whole(codes[i]) && !code_decode_packed(codes[i], &all->binutils, apart))
                code_decode_in_place(codes[i], &all->binutils, apart);
        binutils_finish(&all->binutils);
    }
    const GError *failure = all->binutils.failure;
    for (size_t i = 0; i < all->codes->len; i++) {
        if (is_whole(codes[i]) || (!failure && drop_strays(all->profiler, codes[i])))
            continue;
        g_array_set_size(codes[i]->wanted, 0);
        if (failure)
            g_hash_table_add(all->lost, (char *)text_file_name(codes[i]->path));
        else
            lose(all, codes[i]->path, "is another build than the one that ran, or objdump failed on it");
    }
    if (failure)
        profiler_note(all->profiler,
                      "instructions are missing their disassembly, which needs objdump from binutils: %s",
                      failure->message);
}

/* The rest of the rows' functions, and runs of neighbours from all over the profile, tell whether a file is
 * the one that ran. */
static void want_around(Disassembly *all, const GArray *rows) {
    enum { PLACES = 256, IN_A_ROW = 4 };
    const Tally *sites = &all->profiler->sites;
    g_autofree bool *shown = g_new0(bool, all->profiler->functions.count);
    for (size_t i = 0; i < rows->len; i++)
        if (row_is_in(row_at(rows, i), SIDE_NOW))
            shown[((const Site *)tally_key(sites, row_at(rows, i)->site))->function] = true;
    for (uint32_t site = 0; site < sites->count; site++)
        if (shown[((const Site *)tally_key(sites, site))->function])
            want(all, site, true);
    for (uint32_t place = 0; place < sites->count; place += sites->count / PLACES + IN_A_ROW)
        for (uint32_t site = place; site < MIN(place + IN_A_ROW, sites->count); site++)
            want(all, site, false);
}

Disassembly *disassembly_new(Profiler *profiler, const GArray *rows) {
    Disassembly *all = g_new(Disassembly, 1);
    *all = (Disassembly){.profiler = profiler,
                         .codes = g_ptr_array_new_with_free_func(code_free),
                         .by_path = g_hash_table_new(NULL, NULL),
                         .lost = g_hash_table_new(g_str_hash, g_str_equal)};
    for (uint32_t site = 0; !rows && site < profiler->sites.count; site++)
        want(all, site, true);
    if (rows)
        want_around(all, rows);
    decode(all);
    return all;
}

/* NULL if it is unknown, or not among the `shown` sites. */
static const Decoding *shown_decoding(const Code *code, const Wanted *wanted, const bool *shown) {
    return !shown || shown[wanted->site] ? code_decoding(code, wanted) : NULL;
}

static uint64_t target_of(const Wanted *wanted, const Decoding *decoding) {
    return wanted->address + (uint64_t)(decoding->reach + wanted->further);
}

static Targets *name_targets(const Code *code, const bool *shown, Binutils *binutils) {
    Targets *targets = targets_new();
    for (size_t i = 0; i < code->wanted->len; i++) {
        const Decoding *decoding = shown_decoding(code, code_wanted(code, i), shown);
        if (decoding && decoding->relative)
            targets_add(targets, target_of(code_wanted(code, i), decoding));
    }
    targets_name(targets, code->elf, binutils);
    return targets;
}

static void set_texts(const Code *code, const Targets *targets, const bool *shown, const char **texts) {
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
            targets_append(targets, target_of(wanted, decoding), text);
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
    g_autoptr(GPtrArray) targets = g_ptr_array_new_with_free_func((GDestroyNotify)targets_free);
    for (size_t i = 0; i < all->codes->len; i++)
        g_ptr_array_add(targets, name_targets(codes[i], shown, &all->binutils));
    binutils_finish(&all->binutils);
    const char **texts = g_new0(const char *, sites);
    for (size_t i = 0; i < all->codes->len; i++)
        set_texts(codes[i], targets->pdata[i], shown, texts);
    return texts;
}

/* The digits of 0xadd or 0xdec spell mnemonics, so only an expression that has 0x itself gets to see them. */
static bool selects(Pattern *opcode, bool with_digits, const Decoding *decoding, GString *text) {
    text_append(g_string_truncate(text, 0), decoding->operation);
    for (char *at = text->str; !with_digits && (at = strstr(at, "0x"));)
        for (at += 2; g_ascii_isxdigit(*at); at++)
            *at = g_ascii_isdigit(*at) ? *at : '_';
    /* The space before a target may be matched or not, so that 'call ' finds what 'call$' does. */
    return pattern_match_bytes(opcode, text->str, text->len) ||
           (*decoding->ending && pattern_match(opcode, g_string_append_c(text, ' ')->str));
}

/* Whether every object that the other side lost can be left out of this one too. */
static bool has_namesakes(const Disassembly *all, const Disassembly *other) {
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, all->by_path);
    for (void *path; g_hash_table_iter_next(&iterator, &path, NULL);)
        if (g_hash_table_contains(other->lost, text_file_name(path)))
            g_hash_table_add(names, (char *)text_file_name(path));
    return g_hash_table_size(names) == g_hash_table_size(other->lost);
}

bool disassembly_select(const Disassembly *all, const Disassembly *other, Pattern *opcode) {
    Profiler *profiler = all->profiler;
    g_free(profiler->selected);
    profiler->selected = g_new0(bool, profiler->sites.count);
    g_autoptr(GString) masked = g_string_new(NULL);
    bool with_digits = strstr(pattern_text(opcode), "0x") != NULL;
    bool found = false;
    for (size_t i = 0; i < all->codes->len; i++) {
        const Code *code = all->codes->pdata[i];
        if (other && g_hash_table_contains(other->lost, text_file_name(code->path)))
            continue;
        g_autofree bool *matches = g_new(bool, code->decodings->len);
        for (size_t number = 0; number < code->decodings->len; number++) {
            const Decoding *decoding = &g_array_index(code->decodings, Decoding, number);
            matches[number] = decoding->operation && selects(opcode, with_digits, decoding, masked);
        }
        for (size_t number = 0; number < code->wanted->len; number++) {
            const Wanted *wanted = code_wanted(code, number);
            profiler->selected[wanted->site] = matches[wanted->decoding];
            found = true;
        }
    }
    return found && (!other || has_namesakes(all, other));
}
