#include "engine/options.h"

#include "engine/deterministic/deterministic.h"

#include <pub_tool_basics.h>
#include <pub_tool_libcassert.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_machine.h>
#include <pub_tool_options.h>
#include <pub_tool_tooliface.h>

Options options = {
    .out_file = "cachegrind.out.%p",
    .simulate_caches = true,
    .caches = {{32768, 8, 64}, {32768, 8, 64}, {8388608, 16, 64}},
};

const char *const level_names[LEVEL_COUNT] = {"I1", "D1", "LL"};

/* What follows "NAME=" at the start of the argument, or NULL. */
static const char *value_of(const char *argument, const char *name) {
    SizeT length = VG_(strlen)(name);
    if (VG_(strncmp)(argument, name, length) != 0 || argument[length] != '=')
        return NULL;
    return &argument[length + 1];
}

static uint32_t parse_field(const char *argument, const char **text, char terminator) {
    char *end = NULL;
    Long value = VG_(strtoll10)(*text, &end);
    if (*end != terminator || value <= 0 || value > INT32_MAX)
        VG_(fmsg_bad_option)(argument, "Expected SIZE,ASSOCIATIVITY,LINE_SIZE.\n");
    *text = end + 1;
    return (uint32_t)value;
}

static CacheGeometry parse_geometry(const char *argument, const char *text) {
    CacheGeometry geometry;
    geometry.size = parse_field(argument, &text, ',');
    geometry.associativity = parse_field(argument, &text, ',');
    geometry.line_size = parse_field(argument, &text, '\0');
    const char *problem = geometry_problem(geometry);
    if (problem)
        VG_(fmsg_bad_option)(argument, "Cannot simulate this cache: %s.\n", problem);
    return geometry;
}

static bool parse_cache_option(const char *argument) {
    if (VG_(strncmp)(argument, "--", 2) != 0)
        return false;
    for (Level level = 0; level < LEVEL_COUNT; level++) {
        const char *value = value_of(argument + 2, level_names[level]);
        if (value) {
            options.caches[level] = parse_geometry(argument, value);
            return true;
        }
    }
    return false;
}

static Bool parse_option(const HChar *argument) {
    /* Valgrind also offers options while the program runs, when the caches are already built. */
    if (VG_(Clo_Mode)() != cloP)
        return False;
    const char *out_file = value_of(argument, OPTION_OUT_FILE);
    if (out_file)
        options.out_file = out_file;
    else if (VG_(strcmp)(argument, "--cache-sim=yes") == 0)
        options.simulate_caches = true;
    else if (VG_(strcmp)(argument, "--cache-sim=no") == 0)
        options.simulate_caches = false;
    else
        return VG_(strcmp)(argument, "--branch-sim=no") == 0 || parse_cache_option(argument) ||
               deterministic_parse_option(argument);
    return True;
}

static void print_usage(void) {
    static const char usage[] = "    " OPTION_OUT_FILE "=FILE  where the profile goes [cachegrind.out.%p]\n"
                                "    --cache-sim=yes|no          simulate the caches [yes]\n"
                                "    --I1=SIZE,WAYS,LINE         the instruction cache [32768,8,64]\n"
                                "    --D1=SIZE,WAYS,LINE         the data cache [32768,8,64]\n"
                                "    --LL=SIZE,WAYS,LINE         the last-level cache [8388608,16,64]\n"
                                "    --branch-sim=no             branches are never simulated\n";
    VG_(printf)("%s", usage);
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

void options_check(void) {
    Int widest = VG_(machine_get_size_of_largest_guest_register)();
    if (options.simulate_caches && options_shortest_line() < (uint32_t)widest) {
        VG_(fmsg)("Every cache line must hold this machine's widest register, %d bytes.\n", widest);
        VG_(exit)(1);
    }
}
