#include "engine/options.h"

#include "engine/system/arena.h"
#include "engine/system/core.h"
#include "engine/system/text.h"

#include <pub_tool_basics.h>
#include <pub_tool_libcassert.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_machine.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_options.h>
#include <pub_tool_tooliface.h>

Options options = {
    .out_file = "cprof.out.%p",
    .assembles = true,
    .collect_at_start = true,
    .instrument_at_start = true,
    .caches = {{32768, 8, 64}, {32768, 8, 64}, {8388608, 16, 64}},
};

typedef void Parser(void *field, const char *argument, const char *value);
static Parser parse_text, parse_flag, parse_number, parse_name, parse_cache;

static const struct {
    const char *name;
    Parser *parse;
    void *field;
    const char *help;
} rules[] = {
    {OPTION_OUT_FILE, parse_text, &options.out_file, "where the dump goes"},
    {"--socket-folder", parse_text, &options.socket_folder, "where cprof answers questions"},
    {"--switch-file", parse_text, &options.switch_file, "count only while its first byte is set"},
    {"--cache-sim", parse_flag, &options.cache_sim, "simulate the caches"},
    {"--branch-sim", parse_flag, &options.branch_sim, "simulate branch prediction"},
    {"--I1", parse_cache, &options.caches[LEVEL_I1], "the instruction cache: SIZE,WAYS,LINE or host"},
    {"--D1", parse_cache, &options.caches[LEVEL_D1], "the data cache"},
    {"--LL", parse_cache, &options.caches[LEVEL_LL], "the last-level cache"},
    {"--calls", parse_flag, &options.calls, "record calls and their costs"},
    {"--stacks", parse_flag, &options.stacks, "keep call stacks apart"},
    {"--inlined-frames", parse_flag, &options.inlined, "and those through different inlined functions"},
    {"--threads", parse_flag, &options.threads, "keep threads apart"},
    {"--regions", parse_flag, &options.regions, "keep regions apart"},
    {"--heap", parse_flag, &options.heap, "count allocations"},
    {"--data", parse_flag, &options.data, "tell which data each access touches"},
    {"--stubs-apart", parse_flag, &options.stubs_apart, "count a stub for itself, not for its caller"},
    {"--scoped", parse_flag, &options.scoped, "count only inside the functions that cprof names"},
    {"--region", parse_name, &options.chosen_regions, "count inside this region"},
    {"--google-benchmark", parse_text, &options.google_benchmark,
     "count its timed loops, and report them here"},
    {"--least-iterations", parse_number, &options.least_iterations, "of a loop that counts"},
    {"--assemble", parse_flag, &options.assembles, "use the engine's own assembler where it can"},
    {"--records-mib", parse_number, &arena_limit_mib, "the most memory for one kind of records"},
    {"--hermetic", parse_flag, &options.hermetic, "hide the program's folder"},
    {"--pinned-fd", parse_number, &options.pinned_fd, "the descriptor that stands for that folder"},
    {"--deterministic-state", parse_text, &options.deterministic_state, "take turns, through this file"},
    {"--seed", parse_number, &options.seed, "of the random bytes"},
    {"--collect-atstart", parse_flag, &options.collect_at_start, "whether a thread starts switched on"},
    {"--instr-atstart", parse_flag, &options.instrument_at_start, "whether a process does"},
    {"--instr-at-start", parse_flag, &options.instrument_at_start, "the same"},
};

static uint32_t parse_field(const char *argument, const char **text, char terminator) {
    char *end = NULL;
    Long value = VG_(strtoll10)(*text, &end);
    if (*end != terminator || value <= 0 || value > INT32_MAX)
        VG_(fmsg_bad_option)(argument, "Expected SIZE,ASSOCIATIVITY,LINE_SIZE.\n");
    *text = end + 1;
    return (uint32_t)value;
}

static CacheGeometry host_cache(const char *argument, Level level) {
    static const VexCacheKind kinds[LEVEL_COUNT] = {INSN_CACHE, DATA_CACHE, UNIFIED_CACHE};
    VexArchInfo host;
    VG_(machine_get_VexArchInfo)(NULL, &host);
    const VexCacheInfo *known = &host.hwcache_info;
    for (const VexCache *cache = known->caches; cache < known->caches + known->num_caches; cache++)
        if (cache->kind == kinds[level] && cache->level == (level == LEVEL_LL ? known->num_levels : 1))
            return geometry_nearest((CacheGeometry){cache->sizeB, cache->assoc, cache->line_sizeB});
    VG_(fmsg_bad_option)(argument, "This machine does not tell the size of that cache.\n");
    VG_(exit)(1);
}

static void parse_cache(void *field, const char *argument, const char *value) {
    CacheGeometry *cache = field;
    if (VG_(strcmp)(value, "host") == 0) {
        *cache = host_cache(argument, (Level)(cache - options.caches));
    } else {
        cache->size = parse_field(argument, &value, ',');
        cache->associativity = parse_field(argument, &value, ',');
        cache->line_size = parse_field(argument, &value, '\0');
    }
    const char *problem = geometry_problem(*cache);
    if (problem)
        VG_(fmsg_bad_option)(argument, "Cannot simulate this cache: %s.\n", problem);
}

static void parse_text(void *field, const char *argument, const char *value) {
    (void)argument;
    *(const char **)field = value;
}

static void parse_flag(void *field, const char *argument, const char *value) {
    *(bool *)field = VG_(strcmp)(value, "yes") == 0;
    if (!*(bool *)field && VG_(strcmp)(value, "no") != 0)
        VG_(fmsg_bad_option)(argument, "Expected yes or no.\n");
}

static void parse_number(void *field, const char *argument, const char *value) {
    (void)argument;
    *(uint64_t *)field = VG_(strtoull10)(value, NULL);
}

static void parse_name(void *field, const char *argument, const char *value) {
    (void)argument;
    NameList *names = field;
    const char **items =
        VG_(realloc)("cprof.names", (void *)names->items, (names->count + 1) * sizeof *items);
    items[names->count++] = value;
    names->items = items;
}

bool names_contain(const NameList *names, const char *name) {
    for (unsigned i = 0; i < names->count; i++)
        if (VG_(strcmp)(names->items[i], name) == 0)
            return true;
    return false;
}

static Bool parse_option(const HChar *argument) {
    /* Valgrind also offers options while the program runs, when the caches are already built. */
    if (VG_(Clo_Mode)() != cloP)
        return False;
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++) {
        const char *rest = text_after(argument, rules[i].name);
        if (rest && *rest == '=') {
            rules[i].parse(rules[i].field, argument, rest + 1);
            return True;
        }
    }
    return False;
}

static void print_usage(void) {
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        VG_(printf)("    %-18s %s\n", rules[i].name, rules[i].help);
}

static void print_debug_usage(void) {
    VG_(printf)("    (none)\n");
}

void options_register(void) {
    VG_(needs_command_line_options)(parse_option, print_usage, print_debug_usage);
}

uint32_t options_shortest_line(void) {
    uint32_t shortest = UINT32_MAX;
    for (Level level = 0; level < LEVEL_COUNT; level++)
        if (options.caches[level].line_size < shortest)
            shortest = options.caches[level].line_size;
    return shortest;
}

void options_settle(void) {
    options.simulates = options.cache_sim;
    options.follows_calls = !options.simulates || options.calls || options.stacks || options.scoped ||
                            options.google_benchmark || options.heap || options.data;
    options.keeps_totals = options.calls || options.scoped || !options.collect_at_start;
    options.lumps = !options.simulates && !options.branch_sim && !options.scoped;
    options.setup = (options.cache_sim ? DUMP_HAS_CACHES : 0U) |
                    (options.branch_sim ? DUMP_HAS_BRANCHES : 0U) | (options.heap ? DUMP_HAS_HEAP : 0U) |
                    (options.data ? DUMP_HAS_DATA : 0U);
    options.width = options.keeps_totals ? dump_width(options.setup) : 1;
    options.arc_width = options.width + (options.heap ? HEAP_COLUMN_COUNT : 0);
    options.heap |= options.data;
    if (options.data && !(options.cache_sim && geometry_suits_data(options.caches))) {
        VG_(fmsg)("%s.\n", GEOMETRY_FOR_DATA);
        VG_(exit)(1);
    }
    Int widest = VG_(machine_get_size_of_largest_guest_register)();
    if (options.cache_sim && options_shortest_line() < (uint32_t)widest) {
        VG_(fmsg)("Every cache line must hold this machine's widest register, %d bytes.\n", widest);
        VG_(exit)(1);
    }
}
