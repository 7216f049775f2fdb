#include "run/disassemble.h"

#include "model/pattern.h"
#include "run/spawn.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LONGEST_INSTRUCTION = 16,
    /* Starting objdump again costs about as much as disassembling this many bytes. */
    GAP_WORTH_A_RUN = 96 << 10,
    LONGEST_RANGE = 1 << 20,
    MOST_AT_ONCE = 8,
};

typedef struct {
    Instruction instruction;
    const char *function;
    uint64_t in_file; /* its address as objdump has it */
} Wanted;

static int by_object_and_address(const void *a, const void *b) {
    const Wanted *one = a;
    const Wanted *other = b;
    if (one->instruction.object != other->instruction.object)
        return g_strcmp0(one->instruction.object, other->instruction.object);
    return (one->in_file > other->in_file) - (one->in_file < other->in_file);
}

static GHashTable *read_symbols(const char *object) {
    GHashTable *symbols = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(Pattern) symbol = pattern_fixed(
        "^([0-9a-f]+) .{6}F "
        "(?!\\*UND)\\S+\\s+[0-9a-f]+\\s+(?:(?:\\.hidden|Base|\\(?[A-Z]\\w*_[\\d.]+\\)?)\\s+)*(.+)");
    const char *argv[] = {"objdump", "--syms", "--dynamic-syms", "--demangle", "--", object, NULL};
    Helper helper;
    if (!helper_start(&helper, argv, NULL, NULL, ERRORS_DROPPED, NULL))
        return symbols;
    for (const char *line; (line = input_line(helper.output, NULL));) {
        if (!pattern_match(symbol, line))
            continue;
        const char *name = pattern_at(symbol, 2);
        char *bare = g_strndup(name, strcspn(name, "("));
        void *address = GSIZE_TO_POINTER(g_ascii_strtoull(line, NULL, 16));
        void *earlier;
        /* perf prints no signature, so overloads cannot be told apart. */
        bool clash = g_hash_table_lookup_extended(symbols, bare, NULL, &earlier) && earlier != address;
        g_hash_table_insert(symbols, bare, clash ? NULL : address);
    }
    helper_finish(&helper);
    return symbols;
}

/* perf's addresses depend on where the object was loaded, so they are found again from symbol and offset.
 * Those that cannot be become 0. */
static void relocate(const Profiler *profiler, Wanted *wanted, size_t count) {
    g_autoptr(GHashTable) symbols = read_symbols(wanted->instruction.object);
    for (size_t i = 0; i < count; i++) {
        uint32_t row = tally_find(&profiler->callgrind.offsets, &wanted[i].instruction);
        int64_t offset = row == TALLY_ABSENT ? -1 : *tally_counts(&profiler->callgrind.offsets, row);
        size_t start =
            wanted[i].function ? GPOINTER_TO_SIZE(g_hash_table_lookup(symbols, wanted[i].function)) : 0;
        wanted[i].in_file = start && offset >= 0 ? start + (uint64_t)offset : 0;
    }
    qsort(wanted, count, sizeof *wanted, by_object_and_address);
}

/* Its text goes to a file in memory, so that several can be under way while one is read. */
typedef struct {
    pid_t pid;
    int text;
    const Wanted *next;
    const Wanted *end;
} Range;

/* Starts on the addresses from `first` up to the first wide gap. */
static bool range_start(Range *range, const Wanted *first, const Wanted *end) {
    range->next = first;
    for (range->end = first + 1; range->end < end &&
                                 range->end->in_file - range->end[-1].in_file < GAP_WORTH_A_RUN &&
                                 range->end->in_file - first->in_file < LONGEST_RANGE;)
        range->end++;
    g_autofree char *start = g_strdup_printf("--start-address=0x%" PRIx64, first->in_file);
    g_autofree char *stop =
        g_strdup_printf("--stop-address=0x%" PRIx64, range->end[-1].in_file + LONGEST_INSTRUCTION);
    const char *argv[] = {
        "objdump", "--disassemble",           "--demangle", "--no-show-raw-insn", start, stop,
        "--",      first->instruction.object, NULL};
    range->text = memfd_create("objdump", MFD_CLOEXEC);
    range->pid =
        range->text < 0
            ? 0
            : spawn_start(&(Spawn){.argv = argv, .fds = {INHERIT, range->text, range->text}, .brief = true},
                          NULL);
    if (!range->pid)
        close(range->text);
    return range->pid != 0;
}

static void squeeze_spaces(char *text) {
    char *to = text;
    for (const char *from = text; *from; from++)
        if (!g_ascii_isspace(*from) || !g_ascii_isspace(from[1]))
            *to++ = g_ascii_isspace(*from) ? ' ' : *from;
    *to = '\0';
}

static void range_finish(Range *range, Profiler *profiler) {
    spawn_wait(range->pid);
    lseek(range->text, 0, SEEK_SET);
    g_autoptr(Input) text = input_adopt(range->text, "objdump");
    for (char *line; (line = input_line(text, NULL));) {
        char *colon;
        uint64_t address = strtoull(line, &colon, 16);
        if (colon == line || colon[0] != ':' || colon[1] != '\t')
            continue;
        for (; range->next < range->end && range->next->in_file <= address; range->next++) {
            if (range->next->in_file != address ||
                tally_add(&profiler->callgrind.instructions, &range->next->instruction) <
                    profiler->callgrind.assembly->len)
                continue;
            squeeze_spaces(colon + 2);
            g_ptr_array_add(profiler->callgrind.assembly, (char *)profiler_intern(profiler, colon + 2));
        }
    }
}

static void disassemble_object(Profiler *profiler, Wanted *wanted, size_t count) {
    const char *object = wanted->instruction.object;
    struct stat status;
    if (stat(object, &status) != 0 || !S_ISREG(status.st_mode)) {
        profiler_note(profiler, "%s is not at hand, so its instructions are not disassembled", object);
        return;
    }
    if (profiler->taken && modified_at(&status) > profiler->taken)
        profiler_note(profiler, "%s is newer than the profile, so its instructions may be others now",
                      object);
    if (profiler->callgrind.sampled)
        relocate(profiler, wanted, count);
    const Wanted *end = wanted + count;
    const Wanted *next = wanted;
    while (next < end && !next->in_file)
        next++;
    Range ranges[MOST_AT_ONCE];
    size_t at_once = MIN((size_t)g_get_num_processors(), MOST_AT_ONCE - 1) + 1;
    for (size_t started = 0, finished = 0; next < end || finished < started;) {
        if (next == end || started - finished == at_once) {
            range_finish(&ranges[finished++ % MOST_AT_ONCE], profiler);
        } else if (range_start(&ranges[started % MOST_AT_ONCE], next, end)) {
            next = ranges[started++ % MOST_AT_ONCE].end;
        } else {
            profiler_note(profiler,
                          "objdump cannot be run, so instructions are not disassembled; install binutils");
            next = end;
        }
    }
}

static void want(GArray *wanted, const char *object, uint64_t address, const char *function) {
    if (object)
        g_array_append_vals(wanted, &(Wanted){{object, address}, function, address}, 1);
}

size_t disassemble(Profiler *profiler, const GArray *rows) {
    g_autoptr(GArray) wanted = g_array_new(false, false, sizeof(Wanted));
    for (size_t i = 0; rows && i < rows->len; i++) {
        const Row *row = row_at(rows, i);
        if (row_is_in(row, SIDE_NOW))
            want(wanted, row->label.object, row->label.address, row->label.function);
    }
    for (uint32_t i = 0; !rows && i < profiler->sites.count; i++) {
        const Site *site = tally_key(&profiler->sites, i);
        const Function *function = profiler_function(profiler, site->function);
        want(wanted, function->object, site->address, function->name);
    }
    g_array_sort(wanted, by_object_and_address);
    Wanted *all = (Wanted *)(void *)wanted->data;
    for (size_t first = 0, end = 0; first < wanted->len; first = end) {
        while (end < wanted->len && all[end].instruction.object == all[first].instruction.object)
            end++;
        disassemble_object(profiler, all + first, end - first);
    }
    return profiler->callgrind.instructions.count;
}
