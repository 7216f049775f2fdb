#include "engine/data/owners.h"

enum {
    WORD_BYTES = 8,
    STRETCH_BITS = 22,
    STRETCH_BYTES = 1 << STRETCH_BITS,
    PAGES_PER_STRETCH = STRETCH_BYTES / PAGE_BYTES,
    RECENT_STRETCHES = 256,
};

/* The owner of a whole page or stretch, and the one that is left where a block ends. */
typedef struct {
    DatumId top, ground;
} Layers;

typedef struct {
    PageOwners owners; /* with one part, that is `layers.top` */
    Layers layers;
} Page;

/* It has no pages until it is used or divided, so a program can reserve terabytes. */
typedef struct {
    Entry entry; /* by its address in stretches */
    Page *pages;
    Layers layers;
} Stretch;

typedef enum { SET, ADD_BLOCK, REMOVE_BLOCK } Change;

Arena data_arena;

static Table stretches = {.arena = &data_arena, .entry_size = sizeof(Stretch)};
static Stretch *recent[RECENT_STRETCHES];

static Stretch *find_stretch(uint64_t address) {
    uint64_t number = address >> STRETCH_BITS;
    Stretch **known = &recent[number % RECENT_STRETCHES];
    if (!*known || (*known)->entry.key[0] != number)
        *known = table_add(&stretches, number, 0, 0);
    return *known;
}

static __attribute__((noinline)) void divide_stretch(Stretch *stretch) {
    stretch->pages = arena_allocate(&data_arena, PAGES_PER_STRETCH * sizeof(Page));
    for (Page *page = stretch->pages; page < stretch->pages + PAGES_PER_STRETCH; page++)
        *page = (Page){{&page->layers.top, 1}, stretch->layers};
}

static Page *page_in(Stretch *stretch, uint64_t address) {
    if (!stretch->pages)
        divide_stretch(stretch);
    return &stretch->pages[address % STRETCH_BYTES / PAGE_BYTES];
}

const PageOwners *owners_find_page(uint64_t address) {
    return &page_in(find_stretch(address), address)->owners;
}

static void replace_table(Page *page, PageOwners owners) {
    if (page->owners.parts > 1)
        arena_release(&data_arena, page->owners.ids, page->owners.parts * sizeof(DatumId));
    page->owners = owners;
}

static __attribute__((noinline)) void divide_page(Page *page, uint32_t parts) {
    DatumId *ids = arena_borrow(&data_arena, parts * sizeof *ids);
    for (uint32_t i = 0; i < parts; i++)
        ids[i] = page_owner(&page->owners, (uint64_t)i * PAGE_BYTES / parts);
    replace_table(page, (PageOwners){ids, parts});
}

/* The range is within the page. */
static void change_part(Page *page, uint64_t start, uint64_t end, DatumId datum) {
    uint32_t needed = (start | end) % WORD_BYTES ? PAGE_BYTES : WORDS_PER_PAGE;
    if (page->owners.parts < needed)
        divide_page(page, needed);
    uint64_t parts = page->owners.parts;
    DatumId *first = &page->owners.ids[start % PAGE_BYTES * parts >> PAGE_BITS];
    for (size_t i = (end - start) * parts >> PAGE_BITS; i-- > 0;)
        first[i] = datum;
}

static void change_whole(Layers *layers, Change change, DatumId datum) {
    if (change == SET)
        layers->ground = datum;
    layers->top = change == ADD_BLOCK ? datum : layers->ground;
}

static void change_range(uint64_t first, uint64_t end, Change change, DatumId datum) {
    for (uint64_t start = first; start < end;) {
        Stretch *stretch = find_stretch(start);
        if (!stretch->pages && start % STRETCH_BYTES == 0 && end - start >= STRETCH_BYTES) {
            change_whole(&stretch->layers, change, datum);
            start += STRETCH_BYTES;
            continue;
        }
        Page *page = page_in(stretch, start);
        uint64_t room = PAGE_BYTES - start % PAGE_BYTES;
        uint64_t size = end - start < room ? end - start : room;
        if (size == PAGE_BYTES) {
            replace_table(page, (PageOwners){&page->layers.top, 1});
            change_whole(&page->layers, change, datum);
        } else {
            change_part(page, start, start + size, change == REMOVE_BLOCK ? page->layers.ground : datum);
        }
        start += size;
    }
    line_use_change_owners(&data_line_use, first, end);
}

static uint64_t whole_words(uint64_t end) {
    return (end + WORD_BYTES - 1) / WORD_BYTES * WORD_BYTES;
}

void owners_set(uint64_t start, uint64_t end, DatumId datum) {
    change_range(start, end, SET, datum);
}

void owners_add_block(uint64_t start, uint64_t end, DatumId datum) {
    change_range(start, whole_words(end), ADD_BLOCK, datum);
}

void owners_remove_block(uint64_t start, uint64_t end) {
    change_range(start, whole_words(end), REMOVE_BLOCK, 0);
}
