#include "symbols/disassemble.h"

#include "base/input.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/linker_code.h"
#include "symbols/sorted.h"
#include "symbols/targets.h"

#include <inttypes.h>

/* A site, and its address in its object file, which is 0 if that is not known. */
typedef struct {
    uint64_t address;
    uint32_t site;
    uint32_t function;
} Place;

/* One object of a profile. Only one is open at a time, since a program can have more than a process may open.
 */
typedef struct {
    const char *path; /* NULL for the code that belongs to none */
    GArray *places;
    bool is_wanted;
} Object;

typedef struct {
    const Profiler *profiler;
    const bool *wanted;
    Pattern *opcode;
    bool sees_digits; /* of hexadecimal numbers */
    Disassembly *result;
    LinkerCode *linker_code; /* NULL unless it is needed */
    GString *text;
} Job;

static void object_free(void *object) {
    g_array_unref(((Object *)object)->places);
    g_free(object);
}

/* The first has no path. */
static GPtrArray *list_objects(const Profiler *profiler, const bool *wanted) {
    GPtrArray *objects = g_ptr_array_new_with_free_func(object_free);
    g_autoptr(GHashTable) by_path = g_hash_table_new(NULL, NULL);
    g_autofree Object **by_function = g_new(Object *, profiler->functions.count + 1);
    for (uint32_t i = 0; i <= profiler->functions.count; i++) {
        const char *path = i ? profiler_function(profiler, i - 1)->object : NULL;
        Object *object = g_hash_table_lookup(by_path, path);
        if (!object) {
            object = g_memdup2(&(Object){.path = path, .places = g_array_new(false, false, sizeof(Place))},
                               sizeof *object);
            g_hash_table_insert(by_path, (char *)path, object);
            g_ptr_array_add(objects, object);
        }
        by_function[i] = object;
    }
    for (uint32_t i = 0; i < profiler->sites.count; i++) {
        const Site *site = profiler_site(profiler, i);
        Object *object = by_function[site->function + 1];
        g_array_append_vals(object->places, &(Place){site->address, i, site->function}, 1);
        object->is_wanted |= !wanted || wanted[site->function];
    }
    return objects;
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
static void relocate_samples(const Profiler *profiler, const Object *object, ObjectFile *file) {
    g_autoptr(GHashTable) functions = functions_by_name(file);
    FOR_EACH (Place, place, object->places) {
        const char *name = profiler_function(profiler, place->function)->name;
        uint32_t row = tally_find(&profiler->perf.offsets, &(Instruction){object->path, place->address});
        int64_t offset = row == TALLY_ABSENT ? -1 : *tally_counts(&profiler->perf.offsets, row);
        uint64_t start = name ? GPOINTER_TO_SIZE(g_hash_table_lookup(functions, name)) : 0;
        place->address = start && offset >= 0 ? start + (uint64_t)offset : 0;
    }
    g_array_sort(object->places, sorted_compare);
}

/* Callgrind lists a function's instructions in order, so the next place mostly tells an instruction's length.
 */
static uint64_t distance_to_next(const GArray *places, unsigned i) {
    const Place *place = &g_array_index(places, Place, i);
    return i + 1 < places->len ? place[1].address - place->address : 0;
}

/* False if the place holds no instruction, or one that the next place lies inside. A jump over a prefix, such
 * as lock, does lead inside an instruction, but then both end together. */
static bool decode_place(Decoder *decoder, const GArray *places, unsigned i, Decoding *decoding) {
    uint64_t address = g_array_index(places, Place, i).address;
    uint64_t step = distance_to_next(places, i);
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
static bool has_changed_since(const ElfFile *file, int64_t time) {
    g_autofree char *path = g_path_get_dirname(file->path);
    struct stat folder;
    int64_t status_time = file->status.st_ctim.tv_sec * G_USEC_PER_SEC + file->status.st_ctim.tv_nsec / 1000;
    return modified_at(&file->status) > time ||
           (status_time > time && (stat(path, &folder) != 0 || modified_at(&folder) > time));
}

/* Why the file's checksum or date tells against it, or NULL. `is_proven` says that they leave no doubt. */
static const char *find_doubt(const Profiler *profiler, const char *path, ObjectFile *file, bool *is_proven) {
    bool is_recorded = false;
    for (uint32_t i = 0; i < profiler->builds.count; i++) {
        const Build *build = tally_key(&profiler->builds, i);
        if (build->object == path && build->checksum != object_file_checksum(file))
            return build->checksum ? "is another build than the one that ran"
                                   : "had changed or was missing when the profile was saved";
        is_recorded |= build->object == path;
    }
    *is_proven = is_recorded && has_all_builds(profiler);
    bool is_newer = profiler->taken && has_changed_since(object_file_elf(file), profiler->taken);
    *is_proven |= profiler->is_live && !is_newer;
    return is_newer && !*is_proven ? "is newer than the profile, and may be another build" : NULL;
}

/* Another build has many addresses that do not fit, so looking at all would seldom tell more. Samples can
 * also be at instructions that Valgrind does not run and Capstone does not know. */
static bool fits(const Profiler *profiler, const Object *object, Decoder *decoder) {
    enum { ENOUGH_PLACES = 50000 };
    Decoding decoding;
    for (unsigned i = 0; i < object->places->len; i += object->places->len / ENOUGH_PLACES + 1)
        if (!decode_place(decoder, object->places, i, &decoding) &&
            (!profiler_is_sampled(profiler) ||
             decoder_decode(decoder, g_array_index(object->places, Place, i).address, 0, &decoding)))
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

static bool code_open(Code *code, const Profiler *profiler, const Object *object, GStringChunk *strings,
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

static const char *text_of(const Job *job, Targets *targets, uint64_t address, const Decoding *decoding) {
    if (!decoding->target)
        return decoding->operation;
    GString *text = g_string_assign(job->text, decoding->operation);
    text_append(text, decoding->target == TARGET_MEMORY ? " # " : " ");
    targets_append(targets, address + (uint64_t)decoding->distance, text);
    return g_string_chunk_insert_len(job->result->strings, text->str, (gssize)text->len);
}

static bool has_cost(const Profiler *profiler, uint32_t site) {
    return !counts_are_zero(tally_counts(&profiler->sites, site), profiler_width(profiler));
}

static void add_gap(const Job *job, const char *owner, const Place *first, unsigned count) {
    if (count)
        g_ptr_array_add(job->result->gaps,
                        g_strdup_printf("the code at 0x%" PRIx64 " in %s cannot be disassembled%s",
                                        profiler_site(job->profiler, first->site)->address, owner,
                                        count > 1 ? ", nor that at some other addresses" : ""));
}

static void disassemble_object(const Job *job, const Object *object) {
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
    g_autoptr(Targets) targets = targets_new(code.file, code.decoder);
    g_autoptr(GArray) verdicts = g_array_new(false, true, 1); /* by the Decoding's number */
    const Place *first_unseen = NULL;
    unsigned unseen = 0;
    g_autofree bool *doubted = g_new0(bool, job->profiler->functions.count);
    for (unsigned i = 0; i < object->places->len; i++) {
        const Place *place = &g_array_index(object->places, Place, i);
        Decoding decoding;
        if (job->wanted && !job->wanted[place->function])
            continue;
        if (!decode_place(code.decoder, object->places, i, &decoding)) {
            if (has_cost(job->profiler, place->site)) {
                first_unseen = unseen++ ? first_unseen : place;
                doubted[place->function] = !profiler_is_sampled(job->profiler);
            }
            continue;
        }
        if (decoding.number >= verdicts->len)
            g_array_set_size(verdicts, 2 * decoding.number + 1);
        char *verdict = &verdicts->data[decoding.number];
        if (*verdict == UNTRIED)
            *verdict = matches(job, &decoding) ? MATCHING : OTHER;
        if (*verdict == MATCHING)
            result->texts[place->site] = text_of(job, targets, place->address, &decoding);
        result->saw_any = true;
    }
    /* After a vfork, Callgrind charges a function with addresses of another object. Some decode by chance. */
    for (unsigned i = 0; unseen && i < object->places->len; i++)
        if (doubted[g_array_index(object->places, Place, i).function])
            result->texts[g_array_index(object->places, Place, i).site] = NULL;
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
    uint32_t a = ((const Place *)left)->function;
    uint32_t b = ((const Place *)right)->function;
    return a != b ? (a > b) - (a < b) : sorted_compare(left, right);
}

static void disassemble_linker_code(const Job *job, GArray *places) {
    g_array_sort(places, by_function_and_address);
    const Place *all = (const Place *)places->data;
    g_autofree uint64_t *addresses = g_new(uint64_t, places->len);
    const Place *first_unseen = NULL;
    unsigned unseen = 0;
    for (size_t start = 0, end = 0; start < places->len; start = end) {
        for (; end < places->len && all[end].function == all[start].function; end++)
            addresses[end] = all[end].address;
        g_autoptr(GArray) candidates = linker_code_find(job->linker_code, addresses + start, end - start);
        for (size_t i = start; i < end; i++)
            if (!settle(job, candidates, end - start, i - start, all[i].site) &&
                has_cost(job->profiler, all[i].site) && unseen++ == 0)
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
    g_autoptr(GPtrArray) objects = list_objects(profiler, wanted);
    const Object *pathless = objects->pdata[0];
    g_autoptr(LinkerCode) linker_code = opcode && pathless->is_wanted ? linker_code_new() : NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    Job job = {profiler, wanted,      opcode, opcode && strstr(pattern_text(opcode), "0x"),
               result,   linker_code, text};
    for (unsigned i = 1; i < objects->len; i++)
        if (((const Object *)objects->pdata[i])->is_wanted)
            disassemble_object(&job, objects->pdata[i]);
    if (linker_code)
        disassemble_linker_code(&job, pathless->places);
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
    g_autoptr(GPtrArray) objects = list_objects(profiler, NULL);
    for (unsigned i = 1; i < objects->len; i++) {
        const Object *object = objects->pdata[i];
        g_auto(Code) code = {0};
        bool is_known = code_open(&code, profiler, object, profiler->names, NULL);
        tally_add(&profiler->builds, &(Build){object->path, is_known ? object_file_checksum(code.file) : 0});
    }
}
