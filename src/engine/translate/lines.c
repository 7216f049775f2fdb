#include "engine/translate/lines.h"

#include "engine/options.h"

#include <pub_tool_debuginfo.h>
#include <pub_tool_hashtable.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_mallocfree.h>

/* Part of Valgrind's core: the symbol as the object file spells it. Demangling costs far more than the
 * search, so it is left to the first sight of each symbol. */
extern Bool VG_(get_fnname_raw)(DiEpoch epoch, Addr address, const HChar **symbol);

/* A file, known by its folder and name, or a function, known by its symbol. */
typedef struct Name {
    struct Name *next_in_table;
    UWord hash;
    const char *folder;
    const char *key;
    const char *text;
} Name;

/* A function's lines in one file, which the profile lists under one heading. */
typedef struct Group {
    struct Group *next_in_table;
    UWord hash;
    const char *file;
    const char *function;
    Line *first;
} Group;

static const char unknown[] = "???";
static VgHashTable *files, *functions, *groups, *lines;
static Line *first_line;

/* Neighbouring instructions mostly share their names, and Valgrind returns the same pointers for them. */
static struct {
    const char *folder, *file_name, *file;
    const char *symbol, *function;
    Line *line;
} recent;

static SizeT costs_size(void) {
    return sizeof(Costs) * lines_kind_count();
}

static void *allocate(SizeT size) {
    return VG_(memset)(VG_(perm_malloc)(size, sizeof(UWord)), 0, size);
}

static const char *copy_text(const char *text) {
    return VG_(strdup)("cprof.name", text);
}

static UWord mix(UWord hash, UWord value) {
    return (hash ^ value) * 0x100000001b3UL;
}

static Word compare_names(const void *left, const void *right) {
    const Name *a = left;
    const Name *b = right;
    return VG_(strcmp)(a->key, b->key) != 0 || VG_(strcmp)(a->folder, b->folder) != 0;
}

/* The text of a new name is NULL, for the caller to fill in. */
static Name *find_name(VgHashTable *table, const char *folder, const char *key) {
    Name wanted = {.folder = folder, .key = key};
    for (const char *c = key; *c; c++)
        wanted.hash = mix(wanted.hash, (UChar)*c);
    Name *name = VG_(HT_gen_lookup)(table, &wanted, compare_names);
    if (!name) {
        name = allocate(sizeof *name);
        *name =
            (Name){.hash = wanted.hash, .folder = *folder ? copy_text(folder) : "", .key = copy_text(key)};
        VG_(HT_add_node)(table, name);
    }
    return name;
}

static const char *find_file(const char *folder, const char *file_name) {
    Name *name = find_name(files, folder, file_name);
    if (!name->text) {
        char *path = allocate(VG_(strlen)(folder) + VG_(strlen)(file_name) + 2);
        VG_(sprintf)(path, "%s%s%s", folder, *folder ? "/" : "", file_name);
        name->text = path;
    }
    return name->text;
}

static const char *find_function(const char *symbol, DiEpoch epoch, Addr instruction) {
    Name *name = find_name(functions, "", symbol);
    if (!name->text) {
        const char *readable = NULL;
        name->text = VG_(get_fnname)(epoch, instruction, &readable) ? copy_text(readable) : unknown;
    }
    return name->text;
}

static Word compare_groups(const void *left, const void *right) {
    const Group *a = left;
    const Group *b = right;
    return a->file != b->file || a->function != b->function;
}

static UWord hash_names(const Line *line) {
    return mix(mix(0, (UWord)line->file), (UWord)line->function);
}

static void link_line(Line *line) {
    Group wanted = {.hash = hash_names(line), .file = line->file, .function = line->function, .first = line};
    Group *group = VG_(HT_gen_lookup)(groups, &wanted, compare_groups);
    Line **link = group ? &group->first->next : &first_line;
    line->next = *link;
    *link = line;
    if (!group) {
        group = allocate(sizeof *group);
        *group = wanted;
        VG_(HT_add_node)(groups, group);
    }
}

static Word compare_lines(const void *left, const void *right) {
    const Line *a = left;
    const Line *b = right;
    return a->number != b->number || a->file != b->file || a->function != b->function;
}

static Line *find_line(const char *file, const char *function, UInt number) {
    Line wanted = {.file = file, .function = function, .number = number};
    if (recent.line && compare_lines(recent.line, &wanted) == 0)
        return recent.line;
    wanted.hash = hash_names(&wanted) + number;
    Line *line = VG_(HT_gen_lookup)(lines, &wanted, compare_lines);
    if (!line) {
        line = allocate(sizeof *line + costs_size());
        *line = wanted;
        VG_(HT_add_node)(lines, line);
        link_line(line);
    }
    return recent.line = line;
}

void lines_init(void) {
    files = VG_(HT_construct)("cprof.files");
    functions = VG_(HT_construct)("cprof.functions");
    groups = VG_(HT_construct)("cprof.groups");
    lines = VG_(HT_construct)("cprof.lines");
}

Line *lines_find(Addr instruction) {
    DiEpoch epoch = VG_(current_DiEpoch)();
    const char *file_name = NULL;
    const char *folder = NULL;
    UInt number = 0;
    if (!VG_(get_filename_linenum)(epoch, instruction, &file_name, &folder, &number)) {
        file_name = unknown;
        folder = "";
        number = 0;
    }
    if (file_name != recent.file_name || folder != recent.folder) {
        recent.file = find_file(folder, file_name);
        recent.file_name = file_name;
        recent.folder = folder;
    }

    const char *symbol = NULL;
    if (!VG_(get_fnname_raw)(epoch, instruction, &symbol))
        symbol = unknown;
    if (symbol != recent.symbol) {
        recent.function = find_function(symbol, epoch, instruction);
        recent.symbol = symbol;
    }
    return find_line(recent.file, recent.function, number);
}

void lines_forget_recent(void) {
    recent.file_name = NULL;
    recent.symbol = NULL;
}

UInt lines_kind_count(void) {
    return options.simulate_caches ? ACCESS_KIND_COUNT : 1;
}

Line *lines_first(void) {
    return first_line;
}

void lines_zero(void) {
    for (Line *line = first_line; line; line = line->next)
        VG_(memset)(line->costs, 0, costs_size());
}
