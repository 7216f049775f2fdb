#include "engine/profile.h"

#include "engine/options.h"
#include "engine/translate/lines.h"

#include <pub_tool_xarray.h>

#include <pub_tool_clientstate.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_libcprint.h>

enum { BUFFER_SIZE = 8192 };

/* Valgrind's own buffered files drop write errors. */
typedef struct {
    Int fd;
    bool failed;
    Int used;
    char buffer[BUFFER_SIZE];
} Output;

static void flush(Output *output) {
    for (Int done = 0; done < output->used && !output->failed;) {
        Int written = VG_(write)(output->fd, output->buffer + done, output->used - done);
        output->failed = written <= 0;
        done += written;
    }
    output->used = 0;
}

static void put_char(Output *output, char c) {
    if (output->used == BUFFER_SIZE)
        flush(output);
    output->buffer[output->used++] = c;
}

/* A line break inside a name or an argument would end its line of the file. */
static void put_text(Output *output, const char *text) {
    for (; *text; text++)
        put_char(output, (char)(*text == '\n' || *text == '\r' ? ' ' : *text));
}

static void put_line(Output *output, const char *key, const char *value) {
    put_text(output, key);
    put_text(output, value);
    put_char(output, '\n');
}

static void put_number(Output *output, uint64_t number) {
    char digits[20];
    Int count = 0;
    do {
        digits[count++] = (char)('0' + number % 10);
        number /= 10;
    } while (number != 0);
    while (count > 0)
        put_char(output, digits[--count]);
}

static void put_column(Output *output, uint64_t number) {
    put_char(output, ' ');
    put_number(output, number);
}

static void put_costs(Output *output, const Costs *costs) {
    for (UInt kind = 0; kind < lines_kind_count(); kind++) {
        put_column(output, costs[kind].accesses);
        if (options.simulate_caches) {
            put_column(output, costs[kind].first_level_misses);
            put_column(output, costs[kind].last_level_misses);
        }
    }
    put_char(output, '\n');
}

static void put_cache(Output *output, Level level) {
    CacheGeometry cache = options.caches[level];
    char sizes[64];
    char ways[32] = "direct-mapped";
    VG_(sprintf)
    (sizes, "desc: %s cache:         %u B, %u B, ", level_names[level], cache.size, cache.line_size);
    if (cache.associativity > 1)
        VG_(sprintf)(ways, "%u-way associative", cache.associativity);
    put_line(output, sizes, ways);
}

static void put_header(Output *output) {
    for (Level level = 0; options.simulate_caches && level < LEVEL_COUNT; level++)
        put_cache(output, level);
    put_text(output, "cmd: ");
    put_text(output, VG_(args_the_exename));
    for (Word i = 0; i < VG_(sizeXA)(VG_(args_for_client)); i++) {
        put_char(output, ' ');
        put_text(output, *(const char **)VG_(indexXA)(VG_(args_for_client), i));
    }
    put_char(output, '\n');
    put_line(output, "events: ", options.simulate_caches ? "Ir I1mr ILmr Dr D1mr DLmr Dw D1mw DLmw" : "Ir");
}

static void add_costs(Costs *totals, const Costs *costs) {
    for (UInt kind = 0; kind < lines_kind_count(); kind++) {
        totals[kind].accesses += costs[kind].accesses;
        totals[kind].first_level_misses += costs[kind].first_level_misses;
        totals[kind].last_level_misses += costs[kind].last_level_misses;
    }
}

static void put_body(Output *output, Costs *totals) {
    const Line *previous = NULL;
    for (const Line *line = lines_first(); line; line = line->next) {
        if (line->costs[ACCESS_FETCH].accesses == 0)
            continue;
        bool new_file = !previous || previous->file != line->file;
        if (new_file)
            put_line(output, "fl=", line->file);
        if (new_file || previous->function != line->function)
            put_line(output, "fn=", line->function);
        put_number(output, line->number);
        put_costs(output, line->costs);
        add_costs(totals, line->costs);
        previous = line;
    }
}

static Int create(const char *path) {
    return VG_(fd_open)(path, VKI_O_CREAT | VKI_O_TRUNC | VKI_O_WRONLY, VKI_S_IRUSR | VKI_S_IWUSR);
}

static bool write_file(const char *path) {
    Output output = {.fd = create(path)};
    if (output.fd < 0)
        return false;
    Costs totals[ACCESS_KIND_COUNT] = {0};
    put_header(&output);
    put_body(&output, totals);
    put_text(&output, "summary:");
    put_costs(&output, totals);
    flush(&output);
    VG_(close)(output.fd);
    return !output.failed;
}

void profile_write(const char *path) {
    if (write_file(path))
        return;
    VG_(umsg)("error: cannot write the profile to '%s'\n", path);
    /* The write may have stopped inside the summary, which would pass for a whole one. */
    Int emptied = create(path);
    if (emptied >= 0)
        VG_(close)(emptied);
}
