#include "engine/system/table.h"

enum { FIRST_BUCKETS = 1024, FIRST_ITEMS = 1024 };

static Entry **bucket_of(const Table *table, uint64_t first, uint64_t second, uint64_t third) {
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint64_t hash = (((first * golden_ratio) ^ second) * golden_ratio ^ third) * golden_ratio;
    return &table->buckets[hash >> 32 & (table->bucket_count - 1)];
}

static void link_entry(Table *table, Entry *entry) {
    Entry **bucket = bucket_of(table, entry->key[0], entry->key[1], entry->key[2]);
    entry->next = *bucket;
    *bucket = entry;
}

static void grow(Table *table) {
    Table old = *table;
    table->bucket_count = old.bucket_count ? 4 * old.bucket_count : FIRST_BUCKETS;
    table->buckets = arena_borrow(table->arena, table->bucket_count * sizeof(Entry *));
    for (size_t i = 0; i < old.bucket_count; i++) {
        for (Entry *entry = old.buckets[i], *next; entry; entry = next) {
            next = entry->next;
            link_entry(table, entry);
        }
    }
    arena_release(table->arena, old.buckets, old.bucket_count * sizeof(Entry *));
}

void *table_find(const Table *table, uint64_t first, uint64_t second, uint64_t third) {
    Entry *entry = table->count ? *bucket_of(table, first, second, third) : NULL;
    while (entry && (entry->key[0] != first || entry->key[1] != second || entry->key[2] != third))
        entry = entry->next;
    return entry;
}

void *table_add(Table *table, uint64_t first, uint64_t second, uint64_t third) {
    Entry *entry = table_find(table, first, second, third);
    if (entry)
        return entry;
    if (table->count++ == table->bucket_count)
        grow(table);
    entry = arena_allocate(table->arena, table->entry_size);
    *entry = (Entry){.key = {first, second, third}};
    link_entry(table, entry);
    return entry;
}

void table_visit(const Table *table, void (*visit)(void *entry)) {
    for (size_t i = 0; i < table->bucket_count; i++)
        for (Entry *entry = table->buckets[i]; entry; entry = entry->next)
            visit(entry);
}

uint64_t hash_text(const char *text, size_t length) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)text[i]) * 0x100000001b3;
    return hash;
}

uint32_t numbered_list_add(NumberedList *list, Arena *arena, void *item) {
    if (++list->last >= list->room) {
        size_t size = list->room * sizeof *list->items;
        list->room = list->room ? 2 * list->room : FIRST_ITEMS;
        list->items = arena_extend(arena, list->items, size, list->room * sizeof *list->items);
    }
    list->items[list->last] = item;
    return list->last;
}
