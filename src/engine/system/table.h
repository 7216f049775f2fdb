/* Hash tables and numbered lists in an arena. */
#ifndef CPROF_ENGINE_SYSTEM_TABLE_H
#define CPROF_ENGINE_SYSTEM_TABLE_H

#include "engine/system/arena.h"

/* An entry is a structure that begins like this one: a link, and then three 64-bit fields as its key. */
typedef struct Entry {
    struct Entry *next;
    uint64_t key[3];
} Entry;

/* It starts as all zeros but for these first two. Entries never move or go. */
typedef struct {
    Arena *arena;
    size_t entry_size;
    Entry **buckets;
    size_t bucket_count;
    size_t count;
} Table;

/* A new entry is all zeros after its key. */
void *table_add(Table *table, uint64_t first, uint64_t second, uint64_t third);
void *table_find(const Table *table, uint64_t first, uint64_t second, uint64_t third);

void table_visit(const Table *table, void (*visit)(void *entry));

/* For a key that stands for a text. */
uint64_t hash_text(const char *text, size_t length);

/* Pointers by their numbers, from 1. It starts as all zeros. */
typedef struct {
    void **items;
    uint32_t last, room;
} NumberedList;

/* Gives the item's number. */
uint32_t numbered_list_add(NumberedList *list, Arena *arena, void *item);

#endif
