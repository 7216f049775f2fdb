#include "symbols/disassemble.h"

#include "base/input.h"
#include "base/text.h"
#include "symbols/decoder.h"
#include "symbols/demangle.h"
#include "symbols/sorted.h"

#include <inttypes.h>
#include <string.h>

/* The linker puts code around .text: .init, .fini and the stubs of .plt, .plt.got and .plt.sec. Callgrind
 * gives such code no object, and the address at which it was loaded. Loading keeps the offsets within a page,
 * so it is found again by those. */
enum { SMALLEST_PAGE = 4096 };

/* An instruction. Those of a function follow one another in the array. */
typedef struct {
    uint64_t address;
    Decoding decoding;
    bool is_last; /* of its function */
} LinkerStep;

/* A section is one function, or stubs that each end with a jump and some padding. */
static void add_section(GArray *steps, Decoder *decoder, const GElf_Shdr *header, bool has_stubs) {
    unsigned whole = steps->len;
    uint64_t end = header->sh_addr + header->sh_size;
    for (LinkerStep step = {.address = header->sh_addr};
         step.address < end && decoder_decode(decoder, step.address, 0, &step.decoding);
         step.address += step.decoding.length) {
        if (has_stubs && g_str_has_prefix(step.decoding.operation, "nop"))
            continue;
        step.is_last = has_stubs ? strstr(step.decoding.operation, "jmp") != NULL
                                 : step.address + step.decoding.length >= end;
        g_array_append_val(steps, step);
        whole = step.is_last ? steps->len : whole;
    }
    g_array_set_size(steps, whole);
}

/* Appends the LinkerSteps of the file. */
static void linker_code_add(GArray *steps, ObjectFile *object, Decoder *decoder) {
    for (ElfSection section = {0}; object_file_next_section(object, &section);) {
        bool has_stubs = g_str_has_prefix(section.name, ".plt") || strcmp(section.name, ".iplt") == 0;
        if (has_stubs || strcmp(section.name, ".init") == 0 || strcmp(section.name, ".fini") == 0)
            add_section(steps, decoder, &section.header, has_stubs);
    }
}

/* The addresses must go from the function's first instruction to its last, and may leave out others. */
static bool append_if_fitting(GArray *found, const LinkerStep *step, const uint64_t *addresses,
                              size_t count) {
    uint64_t bias = addresses[0] - step->address;
    for (size_t i = 0; i < count; i++) {
        while (!step->is_last && step->address + bias < addresses[i])
            step++;
        if (step->address + bias != addresses[i])
            return false;
        g_array_append_val(found, step->decoding);
    }
    return step->is_last;
}

/* `addresses` are those that ran in one function, in ascending order. Returns a new array with `count`
 * Decodings for each place, in any object, where such a function could be. */
static GArray *linker_code_find(const GArray *steps, const uint64_t *addresses, size_t count) {
    GArray *found = g_array_new(false, false, sizeof(Decoding));
    for (unsigned i = steps->len; i-- > 0;) {
        const LinkerStep *step = &g_array_index(steps, LinkerStep, i);
        unsigned earlier = found->len;
        if ((step->address - addresses[0]) % SMALLEST_PAGE == 0 && (i == 0 || step[-1].is_last) &&
            !append_if_fitting(found, step, addresses, count))
            g_array_set_size(found, earlier);
    }
    return found;
}

typedef struct {
    const Profiler *profiler;
    const bool *wanted;
    Pattern *opcode;
    bool sees_digits; /* of hexadecimal numbers */
    Disassembly *result;
    GArray *linker_code; /* of LinkerStep; NULL unless it is needed */
    GString *text;
    const GArray *pathless; /* the SiteAddresses that belong to no object */
} Job;

static bool is_wanted(const ObjectSites *object, const bool *wanted) {
    FOR_EACH (const SiteAddress, site, object->sites)
        if (!wanted || wanted[site->function])
            return true;
    return false;
}

/* From each function's name without its signature to its address, which is 0 where several have that name. */
static GHashTable *functions_by_name(ObjectFile *file) {
    GHashTable *by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const GArray *functions = object_file_functions(file);
    FOR_EACH (const ElfSymbol, symbol, functions) {
        char *name = demangle(symbol->name);
        name[strcspn(name, "(")] = '\0';
        void *earlier;
        bool clashes = g_hash_table_lookup_extended(by_name, name, NULL, &earlier) &&
                       earlier != GSIZE_TO_POINTER(symbol->address);
        g_hash_table_insert(by_name, name, clashes ? NULL : GSIZE_TO_POINTER(symbol->address));
    }
    return by_name;
}

/* perf's addresses depend on where the object was loaded, so they are found again from symbol and offset. */
static void relocate_samples(const Profiler *profiler, const ObjectSites *object, ObjectFile *file) {
    g_autoptr(GHashTable) functions = functions_by_name(file);
    FOR_EACH (SiteAddress, site, object->sites) {
        const char *name = profiler_function(profiler, site->function)->name;
        uint32_t row = tally_find(&profiler->perf.offsets, &(Instruction){object->path, site->address});
        int64_t offset = row == TALLY_ABSENT ? -1 : *tally_counts(&profiler->perf.offsets, row);
        uint64_t start = name ? GPOINTER_TO_SIZE(g_hash_table_lookup(functions, name)) : 0;
        site->address = start && offset >= 0 ? start + (uint64_t)offset : 0;
    }
    g_array_sort(object->sites, sorted_compare);
}

/* Callgrind lists a function's instructions in order, so the next site mostly tells an instruction's length.
 */
static uint64_t distance_to_next(const GArray *sites, unsigned i) {
    const SiteAddress *site = &g_array_index(sites, SiteAddress, i);
    return i + 1 < sites->len ? site[1].address - site->address : 0;
}

/* False if the site holds no instruction, or one that the next site lies inside. A jump over a prefix, such
 * as lock, does lead inside an instruction, but then both end together. */
static bool decode_site(Decoder *decoder, const GArray *sites, unsigned i, Decoding *decoding) {
    uint64_t address = g_array_index(sites, SiteAddress, i).address;
    uint64_t step = distance_to_next(sites, i);
    Decoding next;
    return address && decoder_decode(decoder, address, step, decoding) &&
           (step == 0 || step >= decoding->length ||
            (decoder_decode(decoder, address + step, 0, &next) && step + next.length == decoding->length));
}

/* Inputs that record their builds nearly always share one, that of the loader. */
static bool has_all_builds(const Profiler *profiler) {
    for (uint32_t i = 0; i < profiler->builds.count; i++)
        if (*tally_counts(&profiler->builds, i) >= profiler->inputs)
            return true;
    return false;
}

/* An old file that is moved into place gets a new time of status, and changes its folder. A hard link that is
 * made elsewhere does only the first. */
static bool has_changed_since(const ObjectFile *file, int64_t time) {
    g_autofree char *path = g_path_get_dirname(file->path);
    struct stat folder;
    int64_t status_time = file->status.st_ctim.tv_sec * G_USEC_PER_SEC + file->status.st_ctim.tv_nsec / 1000;
    return modified_at(&file->status) > time ||
           (status_time > time && (stat(path, &folder) != 0 || modified_at(&folder) > time));
}

/* Why the file's checksum or date tells against it, or NULL. `is_proven` says that they leave no doubt. */
static const char *find_doubt(const Profiler *profiler, const char *path, ObjectFile *file, bool *is_proven) {
    bool is_recorded = false;
    FOR_EACH_KEY (const Build, build, &profiler->builds) {
        if (build->object == path && build->checksum != object_file_checksum(file))
            return build->checksum ? "is another build than the one that ran"
                                   : "had changed or was missing when the profile was saved";
        is_recorded |= build->object == path;
    }
    *is_proven = is_recorded && has_all_builds(profiler);
    bool is_newer = profiler->taken && has_changed_since(file, profiler->taken);
    *is_proven |= profiler->is_live && !is_newer;
    return is_newer && !*is_proven ? "is newer than the profile, and may be another build" : NULL;
}

/* Another build has many addresses that do not fit, so looking at all would seldom tell more. Samples can
 * also be at instructions that Valgrind does not run and Capstone does not know. */
static bool fits(const Profiler *profiler, const ObjectSites *object, Decoder *decoder) {
    enum { ENOUGH_SITES = 50000 };
    Decoding decoding;
    for (unsigned i = 0; i < object->sites->len; i += object->sites->len / ENOUGH_SITES + 1)
        if (!decode_site(decoder, object->sites, i, &decoding) &&
            (!profiler_is_sampled(profiler) ||
             decoder_decode(decoder, g_array_index(object->sites, SiteAddress, i).address, 0, &decoding)))
            return false;
    return true;
}

/* An object's file, once it is taken for the one that ran. */
typedef struct {
    ObjectFile *file;
    Decoder *decoder;
} Code;

static void code_clear(Code *code) {
    g_clear_pointer(&code->decoder, decoder_free);
    object_file_free(code->file);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Code, code_clear)

static bool code_open(Code *code, const Profiler *profiler, const ObjectSites *object, GStringChunk *strings,
                      GError **error) {
    if (!(code->file = object_file_open(object->path, error)))
        return false;
    bool is_proven;
    const char *doubt = find_doubt(profiler, object->path, code->file, &is_proven);
    if (doubt)
        return REFUSE(error, "%s %s", object->path, doubt);
    if (!(code->decoder = decoder_new(code->file, strings)))
        return REFUSE(error, "%s is for a processor that Capstone does not know", object->path);
    if (profiler_is_sampled(profiler))
        relocate_samples(profiler, object, code->file);
    return is_proven || fits(profiler, object, code->decoder) ||
           REFUSE(error, "%s does not fit the profile's addresses, and may be another build", object->path);
}

/* The digits of 0xadd or 0xdec spell mnemonics, so only an expression that has 0x itself gets to see them. */
static bool matches(const Job *job, const Decoding *decoding) {
    if (!job->opcode)
        return true;
    GString *text = g_string_assign(job->text, decoding->operation);
    for (char *at = text->str; !job->sees_digits && (at = strstr(at, "0x"));)
        for (at += 2; g_ascii_isxdigit(*at); at++)
            *at = g_ascii_isdigit(*at) ? *at : '_';
    /* The space before a target may be matched or not, so that 'call ' finds what 'call$' does. */
    return pattern_match_bytes(job->opcode, text->str, text->len) ||
           (decoding->target && pattern_match(job->opcode, g_string_append_c(text, ' ')->str));
}

static const char *text_of(const Job *job, Decoder *decoder, uint64_t address, const Decoding *decoding) {
    if (!decoding->target)
        return decoding->operation;
    GString *text = g_string_assign(job->text, decoding->operation);
    text_append(text, decoding->target == TARGET_MEMORY ? " # " : " ");
    decoder_append_target(decoder, address + (uint64_t)decoding->distance, text);
    return g_string_chunk_insert_len(job->result->strings, text->str, (gssize)text->len);
}

static bool has_cost(const Profiler *profiler, uint32_t site) {
    return !counts_are_zero(tally_counts(&profiler->sites, site), profiler_width(profiler));
}

static void add_gap(const Job *job, const char *owner, const SiteAddress *first, unsigned count) {
    if (count)
        g_ptr_array_add(job->result->gaps,
                        g_strdup_printf("the code at 0x%" PRIx64 " in %s cannot be disassembled%s",
                                        profiler_site(job->profiler, first->number)->address, owner,
                                        count > 1 ? ", nor that at some other addresses" : ""));
}

/* The header of the section of stubs, if their costs are in those of the calls to them; else all zeros. Stubs
 * that are counted apart are sites of the object, or of none. */
static GElf_Shdr find_merged_stubs(const Job *job, const Code *code, const ObjectSites *object) {
    if (!job->opcode || profiler_is_sampled(job->profiler))
        return (GElf_Shdr){0};
    GElf_Shdr stubs = object_file_section(code->file, ".plt").header;
    FOR_EACH (const SiteAddress, site, object->sites)
        if (site->address - stubs.sh_addr < stubs.sh_size)
            return (GElf_Shdr){0};
    return stubs;
}

/* Loading keeps the offsets within a page. */
static bool is_among_pathless(const Job *job, uint64_t address) {
    FOR_EACH (const SiteAddress, site, job->pathless)
        if ((site->address - address) % SMALLEST_PAGE == 0)
            return true;
    return false;
}

/* A stub jumps, and on its first use goes on to push and jump again. */
static bool stub_matches_alike(const Job *job, const Code *code, uint64_t at, bool is_matching) {
    Decoding step;
    for (int i = 0; i < 3 && decoder_decode(code->decoder, at, 0, &step); i++, at += step.length)
        if (matches(job, &step) != is_matching)
            return false;
    return true;
}

static void disassemble_object(const Job *job, const ObjectSites *object) {
    enum { UNTRIED, MATCHING, OTHER };
    Disassembly *result = job->result;
    g_auto(Code) code = {0};
    g_autoptr(GError) error = NULL;
    if (!code_open(&code, job->profiler, object, result->strings, &error)) {
        g_ptr_array_add(result->gaps,
                        g_strdup_printf("%s, so its instructions are not disassembled", error->message));
        g_hash_table_add(result->lost, (char *)text_file_name(object->path));
        return;
    }
    if (job->linker_code)
        linker_code_add(job->linker_code, code.file, code.decoder);
    g_autoptr(GArray) verdicts = g_array_new(false, true, 1); /* by the Decoding's number */
    const SiteAddress *first_unseen = NULL;
    unsigned unseen = 0;
    GElf_Shdr stubs = find_merged_stubs(job, &code, object);
    g_autofree bool *doubted = g_new0(bool, job->profiler->functions.count);
    for (unsigned i = 0; i < object->sites->len; i++) {
        const SiteAddress *site = &g_array_index(object->sites, SiteAddress, i);
        Decoding decoding;
        if (job->wanted && !job->wanted[site->function])
            continue;
        if (!decode_site(code.decoder, object->sites, i, &decoding)) {
            if (has_cost(job->profiler, site->number)) {
                first_unseen = unseen++ ? first_unseen : site;
                doubted[site->function] = !profiler_is_sampled(job->profiler);
            }
            continue;
        }
        if (decoding.number >= verdicts->len)
            g_array_set_size(verdicts, 2 * decoding.number + 1);
        char *verdict = &verdicts->data[decoding.number];
        if (*verdict == UNTRIED)
            *verdict = matches(job, &decoding) ? MATCHING : OTHER;
        if (*verdict == MATCHING)
            result->texts[site->number] = text_of(job, code.decoder, site->address, &decoding);
        result->saw_any = true;
        uint64_t target = site->address + (uint64_t)decoding.distance;
        if (decoding.target == TARGET_OPERAND && target - stubs.sh_addr < stubs.sh_size &&
            has_cost(job->profiler, site->number) &&
            !stub_matches_alike(job, &code, target, *verdict == MATCHING) &&
            !is_among_pathless(job, target)) {
            g_ptr_array_add(
                result->gaps,
                g_strdup_printf(
                    "the costs of calls from %s into libraries include those of their stubs, which the "
                    "opcode does not match alike; record with 'cprof cache' and the fast engine",
                    object->path));
            stubs.sh_size = 0;
        }
    }
    /* After a vfork, Callgrind charges a function with addresses of another object. Some decode by chance. */
    for (unsigned i = 0; unseen && i < object->sites->len; i++)
        if (doubted[g_array_index(object->sites, SiteAddress, i).function])
            result->texts[g_array_index(object->sites, SiteAddress, i).number] = NULL;
    add_gap(job, object->path, first_unseen, unseen);
}

/* `candidates` has `count` Decodings for each place where the function could be. They must agree on whether
 * the instruction matches; its text is what they have in common. */
static bool settle(const Job *job, const GArray *candidates, size_t count, size_t index, uint32_t site) {
    if (!candidates->len)
        return false;
    const Decoding *first = &g_array_index(candidates, Decoding, index);
    bool is_matching = matches(job, first);
    size_t length = strlen(first->operation);
    for (size_t i = index + count; i < candidates->len; i += count) {
        const Decoding *other = &g_array_index(candidates, Decoding, i);
        if (matches(job, other) != is_matching)
            return false;
        while (length && (strncmp(first->operation, other->operation, length) != 0 ||
                          !strchr(" ", first->operation[length])))
            length--;
    }
    if (is_matching)
        job->result->texts[site] =
            g_string_chunk_insert_len(job->result->strings, first->operation, (gssize)length);
    return true;
}

static int by_function_and_address(const void *left, const void *right) {
    uint32_t a = ((const SiteAddress *)left)->function;
    uint32_t b = ((const SiteAddress *)right)->function;
    return a != b ? COMPARE(a, b) : sorted_compare(left, right);
}

static void disassemble_linker_code(const Job *job, GArray *sites) {
    g_array_sort(sites, by_function_and_address);
    const SiteAddress *all = (const SiteAddress *)sites->data;
    g_autofree uint64_t *addresses = g_new(uint64_t, sites->len);
    const SiteAddress *first_unseen = NULL;
    unsigned unseen = 0;
    for (size_t end = sites->len, start = end; end > 0; end = start) {
        for (; start > 0 && all[start - 1].function == all[end - 1].function; start--)
            addresses[start - 1] = all[start - 1].address;
        g_autoptr(GArray) candidates = linker_code_find(job->linker_code, addresses + start, end - start);
        /* A stub that is bound on first use has up to three pieces, each of up to three instructions. */
        for (size_t count = MIN(end - start - 1, 3); count && !candidates->len && end - start <= 9; count--) {
            g_array_unref(candidates);
            candidates = linker_code_find(job->linker_code, addresses + end - count, count);
            start = candidates->len ? end - count : start;
        }
        for (size_t i = start; i < end; i++)
            if (!settle(job, candidates, end - start, i - start, all[i].number) &&
                has_cost(job->profiler, all[i].number) && unseen++ == 0)
                first_unseen = &all[i];
    }
    add_gap(job, "no known file", first_unseen, unseen);
}

Disassembly *disassembly_new(const Profiler *profiler, const bool *wanted, Pattern *opcode) {
    Disassembly *result = g_new(Disassembly, 1);
    *result = (Disassembly){.texts = g_new0(const char *, profiler->sites.count),
                            .gaps = g_ptr_array_new_with_free_func(g_free),
                            .lost = g_hash_table_new(g_str_hash, g_str_equal),
                            .strings = g_string_chunk_new(1 << 16)};
    g_autoptr(GArray) objects = profiler_sites_by_object(profiler);
    const ObjectSites *pathless = &g_array_index(objects, ObjectSites, 0);
    g_autoptr(GArray) linker_code =
        opcode && is_wanted(pathless, wanted) ? g_array_new(false, false, sizeof(LinkerStep)) : NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    Job job = {profiler, wanted,      opcode, opcode && strstr(pattern_text(opcode), "0x"),
               result,   linker_code, text,   pathless->sites};
    /* One file is open at a time, since a program can have more than a process may open. */
    FOR_EACH (const ObjectSites, object, objects)
        if (object->path && is_wanted(object, wanted))
            disassemble_object(&job, object);
    if (linker_code)
        disassemble_linker_code(&job, pathless->sites);
    return result;
}

void disassembly_free(Disassembly *disassembly) {
    g_free(disassembly->texts);
    g_ptr_array_unref(disassembly->gaps);
    g_hash_table_unref(disassembly->lost);
    g_string_chunk_free(disassembly->strings);
    g_free(disassembly);
}

void disassembly_leave_out(Disassembly *disassembly, const Profiler *profiler, const Disassembly *other) {
    for (uint32_t i = 0; g_hash_table_size(other->lost) && i < profiler->sites.count; i++) {
        const char *path = profiler_function(profiler, profiler_site(profiler, i)->function)->object;
        if (disassembly->texts[i] && path && g_hash_table_contains(other->lost, text_file_name(path)))
            disassembly->texts[i] = NULL;
    }
}

void disassembly_record_builds(Profiler *profiler) {
    if (has_all_builds(profiler))
        return;
    g_autoptr(GArray) objects = profiler_sites_by_object(profiler);
    for (unsigned i = 1; i < objects->len; i++) {
        const ObjectSites *object = &g_array_index(objects, ObjectSites, i);
        g_auto(Code) code = {0};
        bool is_known = code_open(&code, profiler, object, profiler->names, NULL);
        tally_add(&profiler->builds, &(Build){object->path, is_known ? object_file_checksum(code.file) : 0});
    }
}
