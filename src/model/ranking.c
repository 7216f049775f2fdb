/* A list can have millions of rows, most of which tie with thousands of others. Comparing their names at each
 * step would take most of a report's time, so the order is settled on numbers as far as it can be. */
#include "model/ranking.h"

#include <string.h>

typedef struct Ranked {
    uint64_t lightness; /* 0 is the heaviest */
    uint32_t name;      /* its function's place in the alphabet */
    uint32_t row;
} Ranked;

void ranking_init(Ranking *ranking, const GArray *rows) {
    /* The second half is room for sorting. */
    *ranking = (Ranking){rows, 0, g_new(Ranked, 2 * (size_t)rows->len)};
    prefer_large_pages(ranking->entries, 2 * (size_t)rows->len * sizeof(Ranked));
}

void ranking_clear(Ranking *ranking) {
    g_free(ranking->entries);
}

void ranking_add(Ranking *ranking, uint32_t row, Value weight) {
    /* The bits of a double that is not negative have the order of its value. The sign is that of -0. */
    uint64_t size = value_known(weight) ? ((uint64_t)weight.count & INT64_MAX) + 1 : 0;
    ranking->entries[ranking->count++] = (Ranked){~size, 0, row};
}

typedef enum { KEY_NAME, KEY_WEIGHT, KEY_ROLE } Key;

static uint64_t key_of(const Ranking *ranking, const Ranked *entry, Key key) {
    return key == KEY_WEIGHT ? entry->lightness
           : key == KEY_NAME ? entry->name
                             : row_at(ranking->rows, entry->row)->label.role;
}

/* A stable radix sort, over just the bytes in which the keys differ. */
static void sort_by(Ranking *ranking, Key key) {
    Ranked *from = ranking->entries;
    Ranked *to = from + ranking->count;
    uint64_t differing = 0;
    for (size_t i = 1; i < ranking->count; i++)
        differing |= key_of(ranking, &from[i], key) ^ key_of(ranking, from, key);
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if (!(differing >> shift & UINT8_MAX))
            continue;
        uint32_t starts[UINT8_MAX + 2] = {0};
        for (size_t i = 0; i < ranking->count; i++)
            starts[(key_of(ranking, &from[i], key) >> shift & UINT8_MAX) + 1]++;
        for (size_t digit = 0; digit < UINT8_MAX; digit++)
            starts[digit + 1] += starts[digit];
        for (size_t i = 0; i < ranking->count; i++)
            to[starts[key_of(ranking, &from[i], key) >> shift & UINT8_MAX]++] = from[i];
        Ranked *filled = to;
        to = from;
        from = filled;
    }
    if (from != ranking->entries)
        memcpy(ranking->entries, from, ranking->count * sizeof *from);
}

/* Drops the rows that are lighter than the `most` heaviest. */
static void keep_heaviest(Ranking *ranking, size_t most) {
    sort_by(ranking, KEY_WEIGHT);
    size_t kept = most;
    while (kept < ranking->count && ranking->entries[kept].lightness == ranking->entries[most - 1].lightness)
        kept++;
    ranking->count = kept;
}

typedef struct {
    const char *text;
    uint32_t number; /* in order of arrival */
} Name;

static int by_text(const void *a, const void *b) {
    return g_strcmp0(((const Name *)a)->text, ((const Name *)b)->text);
}

static void place_names(Ranking *ranking) {
    Ranked *end = ranking->entries + ranking->count;
    g_autoptr(GArray) names = g_array_new(false, false, sizeof(Name));
    g_auto(Tally) numbers;
    tally_init(&numbers, sizeof(uint64_t), 0);
    for (Ranked *entry = ranking->entries; entry < end; entry++) {
        const char *text = row_at(ranking->rows, entry->row)->label.function;
        entry->name = tally_add(&numbers, &(uint64_t){(uintptr_t)text});
        if (entry->name == names->len)
            g_array_append_vals(names, &(Name){text, entry->name}, 1);
    }
    g_array_sort(names, by_text);
    g_autofree uint32_t *places = g_new(uint32_t, names->len);
    for (uint32_t i = 0, place = 0; i < names->len; i++) {
        const Name *name = &g_array_index(names, Name, i);
        place += i && by_text(name - 1, name) != 0;
        places[name->number] = place;
    }
    for (Ranked *entry = ranking->entries; entry < end; entry++)
        entry->name = places[entry->name];
}

static int by_label(const void *a, const void *b, void *rows) {
    return label_compare(&row_at(rows, ((const Ranked *)a)->row)->label,
                         &row_at(rows, ((const Ranked *)b)->row)->label);
}

/* Sorts each run of equal weights and names. Most are in order as they come. */
static void break_ties(Ranking *ranking) {
    void *rows = (GArray *)ranking->rows;
    Ranked *end = ranking->entries + ranking->count;
    for (Ranked *first = ranking->entries, *next; first < end; first = next) {
        bool ordered = true;
        for (next = first + 1; next < end && next->lightness == first->lightness && next->name == first->name;
             next++)
            ordered = ordered && by_label(next - 1, next, rows) <= 0;
        if (!ordered)
            g_qsort_with_data(first, (int)(next - first), sizeof *first, by_label, rows);
    }
}

void ranking_take(Ranking *ranking, size_t most, GArray *sorted) {
    if (most < ranking->count)
        keep_heaviest(ranking, most);
    place_names(ranking);
    bool one_role = true;
    for (size_t i = 1; i < ranking->count; i++)
        one_role &=
            key_of(ranking, &ranking->entries[i], KEY_ROLE) == key_of(ranking, ranking->entries, KEY_ROLE);
    sort_by(ranking, KEY_NAME);
    sort_by(ranking, KEY_WEIGHT);
    break_ties(ranking);
    if (!one_role)
        sort_by(ranking, KEY_ROLE);
    g_array_set_size(sorted, (unsigned)MIN(most, ranking->count));
    prefer_large_pages(sorted->data, sorted->len * sizeof(Row));
    for (size_t i = 0; i < sorted->len; i++)
        *row_at(sorted, i) = *row_at(ranking->rows, ranking->entries[i].row);
}
