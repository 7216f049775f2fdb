/* A list can have millions of rows, most of which tie with thousands of others. Comparing their names at each
 * step would take most of a report's time, so the order is settled on numbers as far as it can be. */
#include "view/ranking.h"

#include <string.h>

typedef struct {
    uint64_t lightness; /* 0 is the heaviest */
    uint32_t name;      /* its function's number, and later that name's place in the alphabet */
    uint32_t row;
} Ranked;

typedef struct {
    const char *text;
} NameKey;

enum { FEWEST_TO_CUT = 1024 };

void ranking_init(Ranking *ranking, size_t most) {
    *ranking = (Ranking){.most = most ? most : SIZE_MAX,
                         .entries = g_array_new(false, false, sizeof(Ranked)),
                         .lightest = UINT64_MAX,
                         .next_cut = FEWEST_TO_CUT};
    tally_init(&ranking->names, sizeof(NameKey), 0);
}

void ranking_clear(Ranking *ranking) {
    g_array_unref(ranking->entries);
    tally_clear(&ranking->names);
}

static Ranked *entry_at(const GArray *entries, size_t index) {
    return &g_array_index(entries, Ranked, index);
}

/* A stable radix sort, over just the bytes in which the entries differ. */
static void sort_by(GArray *entries, size_t offset, size_t size) {
    size_t count = entries->len;
    g_autofree Ranked *spare = g_new(Ranked, count);
    prefer_large_pages(spare, count * sizeof *spare);
    Ranked *from = entry_at(entries, 0);
    Ranked *to = spare;
    uint8_t differing[sizeof(Ranked)] = {0};
    for (size_t i = 1; i < count; i++)
        for (size_t byte = 0; byte < sizeof differing; byte++)
            differing[byte] |=
                G_STRUCT_MEMBER(uint8_t, &from[i], byte) ^ G_STRUCT_MEMBER(uint8_t, from, byte);
    for (size_t digit = 0; digit < size; digit++) {
        size_t byte = offset + (G_BYTE_ORDER == G_LITTLE_ENDIAN ? digit : size - 1 - digit);
        if (!differing[byte])
            continue;
        uint32_t starts[UINT8_MAX + 2] = {0};
        for (size_t i = 0; i < count; i++)
            starts[G_STRUCT_MEMBER(uint8_t, &from[i], byte) + 1]++;
        for (size_t value = 0; value < UINT8_MAX; value++)
            starts[value + 1] += starts[value];
        for (size_t i = 0; i < count; i++)
            to[starts[G_STRUCT_MEMBER(uint8_t, &from[i], byte)]++] = from[i];
        Ranked *filled = to;
        to = from;
        from = filled;
    }
    if (from == spare)
        memcpy(to, from, count * sizeof *from);
}

#define SORT_BY(entries, field) sort_by(entries, offsetof(Ranked, field), G_SIZEOF_MEMBER(Ranked, field))

/* Drops the rows that are lighter than the last one wanted. */
static void cut(Ranking *ranking) {
    GArray *entries = ranking->entries;
    if (entries->len <= ranking->most)
        return;
    SORT_BY(entries, lightness);
    ranking->lightest = entry_at(entries, ranking->most - 1)->lightness;
    size_t kept = ranking->most;
    while (kept < entries->len && entry_at(entries, kept)->lightness == ranking->lightest)
        kept++;
    g_array_set_size(entries, (unsigned)kept);
}

void ranking_add(Ranking *ranking, uint32_t row, Value weight, const char *function) {
    Value size = value_magnitude(weight);
    /* The bits of a double have the order of its value, once the sign of -0 is gone. */
    uint64_t lightness = value_known(size)             ? UINT64_MAX - 1 - ((uint64_t)size.count & INT64_MAX)
                         : size.kind == VALUE_OVERFLOW ? 0
                                                       : UINT64_MAX;
    if (lightness > ranking->lightest)
        return;
    g_array_append_vals(ranking->entries,
                        &(Ranked){lightness, tally_add(&ranking->names, &(NameKey){function}), row}, 1);
    if (ranking->entries->len == ranking->next_cut) {
        cut(ranking);
        ranking->next_cut = 2 * (size_t)ranking->entries->len + FEWEST_TO_CUT;
    }
}

typedef struct {
    const char *text;
    uint32_t number;
} Name;

static int by_text(const void *a, const void *b) {
    return g_strcmp0(((const Name *)a)->text, ((const Name *)b)->text);
}

static void place_names(Ranking *ranking) {
    size_t count = ranking->names.count;
    g_autofree Name *names = g_new(Name, count);
    for (uint32_t i = 0; i < count; i++)
        names[i] = (Name){((const NameKey *)tally_key(&ranking->names, i))->text, i};
    qsort(names, count, sizeof *names, by_text);
    g_autofree uint32_t *places = g_new(uint32_t, count);
    for (uint32_t i = 0, place = 0; i < count; i++) {
        place += i && by_text(&names[i - 1], &names[i]) != 0;
        places[names[i].number] = place;
    }
    for (size_t i = 0; i < ranking->entries->len; i++)
        entry_at(ranking->entries, i)->name = places[entry_at(ranking->entries, i)->name];
}

static int by_label(const void *a, const void *b) {
    return label_compare(&((const Row *)a)->label, &((const Row *)b)->label);
}

static int by_role(const void *a, const void *b) {
    return (int)((const Row *)a)->label.role - (int)((const Row *)b)->label.role;
}

void ranking_fill(Ranking *ranking, RowMaker make, const void *context, GArray *sorted) {
    GArray *entries = ranking->entries;
    if (!entries->len)
        return;
    cut(ranking);
    place_names(ranking);
    SORT_BY(entries, name);
    SORT_BY(entries, lightness);
    const Ranked *ranked = entry_at(entries, 0);
    Row *rows = row_at(g_array_set_size(sorted, entries->len), 0);
    prefer_large_pages(rows, sorted->len * sizeof *rows);
    bool one_role = true;
    size_t end = 0;
    /* Rows with the same weight and name mostly come in order. */
    for (size_t first = 0; first < MIN(entries->len, ranking->most); first = end) {
        bool ordered = true;
        for (; end < entries->len && ranked[end].lightness == ranked[first].lightness &&
               ranked[end].name == ranked[first].name;
             end++) {
            make(context, ranked[end].row, &rows[end]);
            ordered = ordered && (end == first || by_label(&rows[end - 1], &rows[end]) <= 0);
            one_role &= by_role(rows, &rows[end]) == 0;
        }
        if (!ordered)
            qsort(rows + first, end - first, sizeof *rows, by_label);
    }
    g_array_set_size(sorted, (unsigned)MIN(end, ranking->most));
    if (!one_role)
        g_array_sort(sorted, by_role);
}
