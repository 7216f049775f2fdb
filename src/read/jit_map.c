#include "read/jit_map.h"

#include "base/each.h"
#include "base/input.h"
#include "base/pattern.h"

#include <fcntl.h>
#include <unistd.h>

/* Ranges do not overlap: each key is where one starts, and it lasts until the next. */
struct JitMap {
    GTree *ranges; /* an address to a name, or to NULL for a gap */
    GStringChunk *names;
};

static int compare_addresses(const void *left, const void *right) {
    return COMPARE((uintptr_t)left, (uintptr_t)right);
}

const char *jit_map_find(const JitMap *map, uint64_t address) {
    GTreeNode *after = g_tree_upper_bound(map->ranges, GSIZE_TO_POINTER(address));
    GTreeNode *range = after ? g_tree_node_previous(after) : NULL;
    return range ? g_tree_node_value(range) : NULL;
}

static void add_range(JitMap *map, uint64_t start, uint64_t end, const char *name) {
    g_tree_insert(map->ranges, GSIZE_TO_POINTER(end), (char *)jit_map_find(map, end));
    for (void *covered; (uintptr_t)(covered = g_tree_node_key(
                                        g_tree_lower_bound(map->ranges, GSIZE_TO_POINTER(start)))) < end;)
        g_tree_remove(map->ranges, covered);
    g_tree_insert(map->ranges, GSIZE_TO_POINTER(start), g_string_chunk_insert_const(map->names, name));
}

JitMap *jit_map_read(uint32_t process, int64_t earliest, int64_t latest) {
    /* Files take their times from a clock that lags by up to one tick of the kernel. */
    enum { TICK = 10 * 1000 };
    g_autofree char *path = g_strdup_printf("/tmp/perf-%u.map", process);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    g_autoptr(Input) input = input_adopt(fd, path);
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
        input->modified < earliest - TICK || input->modified > latest)
        return NULL;
    JitMap *map = g_new(JitMap, 1);
    *map = (JitMap){g_tree_new(compare_addresses), g_string_chunk_new(1 << 16)};
    /* "3ef414c0 398 JS:*parse a.js:7:14", or from Java "0x00007f0e 0x0218 void Main.run()". */
    Pattern *entry = pattern_constant("^\\s*+(?:0x)?([[:xdigit:]]++) ++(?:0x)?([[:xdigit:]]++) ++(.+)");
    for (const char *line; (line = input_line(input, NULL));) {
        if (!pattern_match(entry, line))
            continue;
        uint64_t start = g_ascii_strtoull(pattern_at(entry, 1), NULL, 16);
        uint64_t end = start + g_ascii_strtoull(pattern_at(entry, 2), NULL, 16);
        if (end > start)
            add_range(map, start, end, pattern_at(entry, 3));
    }
    return map;
}

void jit_map_free(JitMap *map) {
    if (!map)
        return;
    g_tree_unref(map->ranges);
    g_string_chunk_free(map->names);
    g_free(map);
}
