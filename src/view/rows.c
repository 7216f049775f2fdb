#include "view/rows.h"

#include "view/grouper.h"

typedef enum { SEARCHED = 1, FOCUSED = 2, IGNORED = 4 } Match;

static unsigned search_name(Grouper *grouper, const char *name) {
    unsigned found = GPOINTER_TO_UINT(g_hash_table_lookup(grouper->searched, name));
    if (!found) {
        const Query *query = grouper->query;
        found = SEARCHED | (pattern_match(query->focus, name) ? FOCUSED : 0U) |
                (pattern_match(query->ignore, name) ? IGNORED : 0U);
        g_hash_table_insert(grouper->searched, (char *)name, GUINT_TO_POINTER(found));
    }
    return found;
}

bool grouper_keeps_function(Grouper *grouper, const Function *function) {
    if (!grouper->query->focus && !grouper->query->ignore)
        return true;
    unsigned found = search_name(grouper, function->name) | search_name(grouper, function->file) |
                     search_name(grouper, function->object);
    return (!grouper->query->focus || found & FOCUSED) && !(found & IGNORED);
}

/* A whole function is judged by the file that defines it, and other rows by the file of their code. */
bool grouper_keeps_site(Grouper *grouper, uint32_t number) {
    if (grouper->query->opcode && !grouper->profiler->selected[number])
        return false;
    const Site *site = tally_key(&grouper->profiler->sites, number);
    Function function = *profiler_function(grouper->profiler, site->function);
    if (grouper->query->by != BY_FUNCTION)
        function.file = site->file;
    return grouper_keeps_function(grouper, &function);
}

void rows_init(Rows *rows, const Profiler *profiler, const Query *query, const Aliases *aliases,
               const Metric *sort) {
    *rows = (Rows){.lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)};
    rows->rows = rows_new_list(rows);
    tally_init(&rows->sums, sizeof(uint64_t), profiler_width(profiler));
    g_autoptr(GHashTable) searched = g_hash_table_new(NULL, NULL);
    Grouper grouper = {rows, profiler, query, aliases, searched};
    if (query->by == BY_FUNCTION)
        group_functions(&grouper);
    else
        group_sites(&grouper, sort);
}

void rows_clear(Rows *rows) {
    g_clear_pointer(&rows->lists, g_ptr_array_unref);
    graph_clear(&rows->graph);
    tally_clear(&rows->sums);
    tally_clear(&rows->lines);
}

GArray *rows_new_list(Rows *rows) {
    GArray *list = g_array_new(false, false, sizeof(Row));
    g_ptr_array_add(rows->lists, list);
    return list;
}

int label_compare(const Label *one, const Label *other) {
    const char *const names[][2] = {{one->function, other->function},
                                    {one->file, other->file},
                                    {one->object, other->object},
                                    {one->program, other->program}};
    const uint64_t numbers[][2] = {{one->line, other->line},
                                   {one->address, other->address},
                                   {one->process, other->process},
                                   {one->thread, other->thread}};
    int order = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(names) && !order; i++)
        order = names[i][0] == names[i][1] ? 0 : g_strcmp0(names[i][0], names[i][1]);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers) && !order; i++)
        order = (numbers[i][0] > numbers[i][1]) - (numbers[i][0] < numbers[i][1]);
    return order;
}
