#include "view/diff.h"

enum { PLACE = PART_FILE | PART_OBJECT, EVERY_PART = PLACE | PART_FUNCTION | PART_LINE };

/* For a key: how many rows of each side have it, and the last of them. */
enum { NOW_COUNT, NOW_ROW, OLD_COUNT, OLD_ROW, CANDIDATES_WIDTH };

static Label label_key(Label label, unsigned parts) {
    label.function = parts & PART_FUNCTION || !(label.line || label.address) ? label.function : NULL;
    label.file = parts & PART_FILE ? label.file : NULL;
    label.object = parts & PART_OBJECT ? label.object : NULL;
    label.line = parts & PART_LINE ? label.line : 0;
    return label;
}

/* Pairs the rows that have no partner yet and are alone on their side with their key. */
static void pair(const GArray *now, const GArray *old, unsigned parts, uint32_t *partners, bool *taken) {
    g_auto(Tally) candidates;
    tally_init(&candidates, sizeof(Label), CANDIDATES_WIDTH);
    for (size_t i = 0; i < (size_t)now->len + old->len; i++) {
        bool is_old = i >= now->len;
        size_t index = is_old ? i - now->len : i;
        Label key = label_key(row_at(is_old ? old : now, index)->label, parts);
        if ((is_old ? partners[index] != TALLY_ABSENT : taken[index]) ||
            (!(parts & PLACE) && !key.function && !key.program))
            continue;
        int64_t *counts = tally_at(&candidates, &key);
        counts[is_old ? OLD_COUNT : NOW_COUNT]++;
        counts[is_old ? OLD_ROW : NOW_ROW] = (int64_t)index;
    }
    for (uint32_t i = 0; i < candidates.count; i++) {
        const int64_t *counts = tally_counts(&candidates, i);
        if (counts[NOW_COUNT] == 1 && counts[OLD_COUNT] == 1) {
            partners[counts[OLD_ROW]] = (uint32_t)counts[NOW_ROW];
            taken[counts[NOW_ROW]] = true;
        }
    }
}

// NOLINTNEXTLINE(misc-no-recursion): children have no children
static void join(Rows *owner, GArray *now, const GArray *old, unsigned key) {
    g_autofree uint32_t *partners = g_new(uint32_t, old->len);
    g_autofree bool *taken = g_new0(bool, now->len);
    for (size_t i = 0; i < old->len; i++)
        partners[i] = TALLY_ABSENT;
    pair(now, old, key, partners, taken);
    pair(now, old, (key | PART_FUNCTION) & ~(unsigned)PART_OBJECT, partners, taken);
    pair(now, old, (key | PART_FUNCTION) & ~(unsigned)PLACE, partners, taken);
    for (size_t i = 0; i < old->len; i++) {
        const Row *before = row_at(old, i);
        if (partners[i] == TALLY_ABSENT) {
            partners[i] = now->len;
            g_array_append_vals(now, &(Row){.label = before->label, .files = before->files}, 1);
        }
        Row *row = row_at(now, partners[i]);
        row->sides[SIDE_OLD] = before->sides[SIDE_NOW];
        if (!before->children)
            continue;
        if (!row->children)
            row->children = rows_new_list(owner);
        join(owner, row->children, before->children, EVERY_PART);
    }
}

void diff_join(Rows *now, const Rows *old, unsigned key) {
    join(now, now->rows, old->rows, key);
}

void diff_keep_present(Rows *joined, Side side) {
    unsigned kept = 0;
    for (size_t i = 0; i < joined->rows->len; i++)
        if (row_is_in(row_at(joined->rows, i), side))
            *row_at(joined->rows, kept++) = *row_at(joined->rows, i);
    g_array_set_size(joined->rows, kept);
}
