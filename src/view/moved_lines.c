#include "view/moved_lines.h"

#include <math.h>
#include <string.h>

typedef struct {
    const char *function;
    const char *file;
    uint64_t line;
} SourceLine;

typedef struct {
    SourceLine key;
    int64_t cost; /* in one event that both profiles have */
    bool inlined; /* its file is not the function's own */
} Line;

/* The lines of one function in one file, in order. */
typedef struct {
    const Line *lines;
    size_t count;
} Span;

static void add_line(Tally *lines, const Profiler *profiler, const Aliases *aliases, uint32_t function,
                     const char *file, uint32_t line, int64_t cost) {
    const Function *owner = profiler_function(profiler, function);
    if (!line)
        return;
    int64_t *counts =
        tally_at(lines, &(SourceLine){alias_function(aliases, owner->name), alias_path(aliases, file), line});
    counts[0] += cost;
    counts[1] = owner->file && owner->file != file;
}

static int span_compare(const SourceLine *one, const SourceLine *other) {
    int order = one->function == other->function ? 0 : g_strcmp0(one->function, other->function);
    return order || one->file == other->file ? order : g_strcmp0(one->file, other->file);
}

static int line_compare(const void *a, const void *b) {
    const SourceLine *one = a;
    const SourceLine *other = b;
    int order = span_compare(one, other);
    return order ? order : COMPARE(one->line, other->line);
}

/* A sorted array of Line, with those that only make or inline a call. */
static GArray *list_lines(const Profiler *profiler, const Aliases *aliases, const char *event) {
    int column = profiler_find_event(profiler, event);
    g_auto(Tally) lines = tally_make(sizeof(SourceLine), 2);
    FOR_EACH_KEY (const Site, site, &profiler->sites) {
        add_line(&lines, profiler, aliases, site->function, site->file, site->line,
                 column < 0 ? 0 : tally_counts_of(&profiler->sites, site)[column]);
        const Inlined *copy = profiler_inlined(profiler, site->inlined);
        while (copy->outer)
            copy = profiler_inlined(profiler, copy->outer);
        add_line(&lines, profiler, aliases, site->function, copy->call_file, copy->call_line, 0);
    }
    FOR_EACH_KEY (const Call, call, &profiler->calls)
        add_line(&lines, profiler, aliases, call->caller, call->file, call->line, 0);
    GArray *list = g_array_sized_new(false, false, sizeof(Line), lines.count);
    for (uint32_t i = 0; i < lines.count; i++)
        g_array_append_vals(list,
                            &(Line){*(const SourceLine *)tally_key(&lines, i), tally_counts(&lines, i)[0],
                                    tally_counts(&lines, i)[1]},
                            1);
    g_array_sort(list, line_compare);
    return list;
}

/* What a pair of lines adds to an alignment: from 1 for unlike costs to 4 for equal ones. */
static double likeness(const Line *one, const Line *other) {
    double a = fabs((double)one->cost);
    double b = fabs((double)other->cost);
    return one->cost == other->cost ? 4 : 1 + 2 * MIN(a, b) / MAX(a, b);
}

/* An alignment that ends in one pair of lines. */
typedef struct {
    double score;
    int64_t pair; /* old index * new count + new index; -1 for the empty alignment */
} Alignment;

/* Finds the pairs, in order on both sides, whose likeness is greatest once each change of distance between
 * the old and the new number has been paid for. `partners` gets the new number of each old line, or keeps its
 * 0. */
static void align(Span old, Span now, uint32_t *partners) {
    /* One pair of equal lines pays for one edit, but not for the two that a lone displaced line would need. A
     * function takes scattered lines from another file, and it takes two pairs to show that those moved. */
    double edit = old.lines[0].inlined ? 5 : 2.5;
    g_autofree int32_t *previous = g_new(int32_t, old.count * now.count);
    g_autofree Alignment *above = g_new(Alignment, now.count + 1); /* the best that uses only earlier lines */
    for (size_t j = 0; j <= now.count; j++)
        above[j] = (Alignment){0, -1};
    g_auto(Tally) distances; /* the best at each distance, as the bytes of its two counts */
    distances = tally_make(sizeof(int64_t), sizeof(Alignment) / sizeof(int64_t));
    memcpy(tally_at(&distances, &(int64_t){0}), &above[0], sizeof(Alignment));
    for (size_t i = 0; i < old.count; i++) {
        Alignment earlier = above[0];
        for (size_t j = 0; j < now.count; j++) {
            int64_t distance = (int64_t)now.lines[j].key.line - (int64_t)old.lines[i].key.line;
            uint32_t known = distances.count;
            uint32_t at = tally_add(&distances, &distance);
            Alignment same;
            memcpy(&same, tally_counts(&distances, at), sizeof same);
            Alignment from = at < known && same.score >= earlier.score - edit
                                 ? same
                                 : (Alignment){earlier.score - edit, earlier.pair};
            Alignment here = {from.score + likeness(&old.lines[i], &now.lines[j]),
                              (int64_t)(i * now.count + j)};
            previous[here.pair] = (int32_t)from.pair;
            memcpy(tally_counts(&distances, at), &here, sizeof here);
            earlier = above[j + 1];
            above[j + 1] = above[j].score > earlier.score ? above[j] : earlier;
            above[j + 1] = here.score > above[j + 1].score ? here : above[j + 1];
        }
    }
    for (int64_t pair = above[now.count].pair; pair >= 0; pair = previous[pair])
        partners[(size_t)pair / now.count] = (uint32_t)now.lines[(size_t)pair % now.count].key.line;
}

/* Aligns a long function piece by piece, each against the new lines that follow the last pair so far. */
static void align_in_pieces(Span old, Span now, uint32_t *partners) {
    enum { PIECE = 512, WINDOW = 2048 };
    for (size_t first = 0; first < old.count && now.count; first += PIECE) {
        size_t count = MIN(PIECE, old.count - first);
        align((Span){old.lines + first, count}, (Span){now.lines, MIN(WINDOW, now.count)}, partners + first);
        for (size_t i = first; i < first + count; i++)
            while (now.count && now.lines->key.line <= partners[i])
                now = (Span){now.lines + 1, now.count - 1};
    }
}

static Span span_at(const GArray *lines, size_t first, const SourceLine *like) {
    Span span = {&g_array_index(lines, Line, first), 0};
    while (first + span.count < lines->len && span_compare(&span.lines[span.count].key, like) == 0)
        span.count++;
    return span;
}

static bool has_same_numbers(Span old, Span now) {
    bool same = old.count == now.count;
    for (size_t i = 0; same && i < old.count; i++)
        same = old.lines[i].key.line == now.lines[i].key.line;
    return same;
}

/* Records where the span's lines went, if any moved; and gives whether one did. */
static bool follow(Tally *moved, Span old, Span now) {
    if (has_same_numbers(old, now))
        return false;
    g_autofree uint32_t *partners = g_new0(uint32_t, old.count);
    align_in_pieces(old, now, partners);
    bool any = false;
    for (size_t i = 0; i < old.count; i++)
        any |= partners[i] && partners[i] != old.lines[i].key.line;
    for (size_t i = 0; any && i < old.count; i++)
        *tally_at(moved, &old.lines[i].key) = partners[i];
    return any;
}

Tally moved_lines_make(const Profiler *old, const Aliases *of_old, const Profiler *now,
                       const Aliases *of_now) {
    Tally moved = tally_make(sizeof(SourceLine), 1);
    const char *event = profiler_event(now, 0)->name;
    g_autoptr(GArray) before = list_lines(old, of_old, event);
    g_autoptr(GArray) after = list_lines(now, of_now, event);
    g_autoptr(GHashTable) edited = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) orphans = g_ptr_array_new();
    for (size_t i = 0, j = 0; i < before->len;) {
        const SourceLine *key = &g_array_index(before, Line, i).key;
        while (j < after->len && span_compare(&g_array_index(after, Line, j).key, key) < 0)
            j++;
        Span span = span_at(before, i, key);
        Span partner = j < after->len ? span_at(after, j, key) : (Span){0};
        for (size_t line = 0; !partner.count && line < span.count; line++)
            g_ptr_array_add(orphans, (void *)&span.lines[line].key);
        if (partner.count && follow(&moved, span, partner))
            g_hash_table_add(edited, (char *)key->file);
        i += span.count;
    }
    /* The lines of a function that is gone keep their numbers only in a file where nothing moved. */
    FOR_EACH_POINTER (const SourceLine, key, orphans)
        if (g_hash_table_contains(edited, key->file))
            tally_add(&moved, key);
    return moved;
}

uint32_t moved_lines_find(const Tally *moved, const char *function, const char *file, uint32_t line) {
    uint32_t row = moved->count ? tally_find(moved, &(SourceLine){function, file, line}) : TALLY_ABSENT;
    return row == TALLY_ABSENT ? line : (uint32_t)*tally_counts(moved, row);
}
