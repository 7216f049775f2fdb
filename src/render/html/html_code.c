#include "render/html/html_code.h"

#include "base/text.h"
#include "view/view.h"

enum { WIDEST_LINE = 300 };

/* Keys are laid out as the fields of their tables. */
typedef struct {
    int64_t row;
    int64_t name;
} End;

typedef struct {
    End caller;
    End callee;
} LinkKey;

typedef struct {
    int64_t row;
    int64_t file;
    int64_t line;
    End callee; /* both -1 for the line's own cost */
} LineKey;

static End end_of(const Graph *graph, const uint32_t *rows, uint32_t node, HtmlNames *names) {
    bool listed = rows[node] != TALLY_ABSENT;
    return (End){listed ? (int64_t)rows[node] : -1,
                 listed ? -1 : html_name(names, graph_function(graph, node)->name)};
}

/* A link's counts are, for each side, the number of calls, whether any has a cost, and the costs. */
enum { LINK_CALLS, LINK_HAS_COST, LINK_COSTS };

static void gather_links(Tally *links, size_t offset, const View *view, Side side, HtmlNames *names) {
    const Graph *graph = &view->grouped[side].graph;
    g_autofree uint32_t *rows = view_rows_by_node(view, side);
    for (uint32_t i = 0; i < graph->edges.count; i++) {
        const Edge *edge = tally_key(&graph->edges, i);
        if (rows[edge->caller] == TALLY_ABSENT && rows[edge->callee] == TALLY_ABSENT)
            continue;
        const int64_t *costs = tally_counts(&graph->edges, i);
        LinkKey key = {end_of(graph, rows, edge->caller, names), end_of(graph, rows, edge->callee, names)};
        int64_t *counts = tally_at(links, &key) + offset;
        counts_add(counts + LINK_CALLS, costs + graph->width + EDGE_CALLS, 1);
        counts[LINK_HAS_COST] |= costs[graph->width + EDGE_OUTERMOST];
        counts_add(counts + LINK_COSTS, costs, graph->width);
    }
}

void html_add_links(json_t *page, const View *view, HtmlNames *names) {
    static const char *const fields[] = {"caller", "callerName", "callee", "calleeName", NULL};
    size_t stride =
        LINK_COSTS + MAX(view->grouped[SIDE_NOW].graph.width, view->grouped[SIDE_OLD].graph.width);
    size_t sides = view_is_diff(view) ? SIDE_COUNT : 1;
    g_auto(Tally) links;
    tally_init(&links, sizeof(LinkKey), sides * stride);
    for (Side side = 0; side < sides; side++)
        gather_links(&links, side * stride, view, side, names);
    HtmlTable *table = html_table_new(view, fields, HTML_INCLUSIVE | HTML_CALLS);
    for (uint32_t i = 0; i < links.count; i++) {
        Row row = {.label.role = ROLE_CALLEE};
        for (Side side = 0; side < sides; side++) {
            const int64_t *counts = tally_counts(&links, i) + side * stride;
            row.sides[side] =
                (Figures){NULL, counts[LINK_HAS_COST] ? counts + LINK_COSTS : NULL, counts, TALLY_ABSENT};
        }
        html_table_add(table, tally_key(&links, i), &row);
    }
    json_put(page, "links", html_table_finish(table));
}

typedef struct {
    Tally lines; /* LineKey */
    Sources *loader;
    HtmlNames *names;
    json_t *sources;
} Quoter;

static void quote_around(Quoter *quoter, const char *path, uint32_t line) {
    const SourceFile *file = sources_load(quoter->loader, path);
    char key[24];
    g_snprintf(key, sizeof key, "%" G_GINT64_FORMAT, html_name(quoter->names, path));
    if (!json_object_get(quoter->sources, key))
        json_put(quoter->sources, key,
                 json_pack("{ss? s{}}", "warning", source_state_warning(file->state), "text"));
    json_t *quoted = json_object_get(json_object_get(quoter->sources, key), "text");
    uint64_t last = MIN((uint64_t)line + CONTEXT_LINES, file->lines->len);
    for (uint32_t near = line > CONTEXT_LINES ? line - CONTEXT_LINES : 1; near <= last; near++) {
        g_snprintf(key, sizeof key, "%u", near);
        if (json_object_get(quoted, key))
            continue;
        g_auto(GStrv) parts = g_strsplit(file->lines->pdata[near - 1], "\t", -1);
        g_autofree char *spaced = g_strjoinv("    ", parts);
        g_autofree char *printable = text_printable(spaced);
        g_autofree char *text = shorten_end(printable, WIDEST_LINE);
        json_put(quoted, key, json_of_text(text));
    }
}

static void add_line(Quoter *quoter, uint32_t row, const char *path, uint32_t line, End callee,
                     const int64_t *costs) {
    if (counts_are_zero(costs, quoter->lines.width))
        return;
    uint32_t known = quoter->lines.count;
    LineKey key = {row, html_name(quoter->names, path), line, callee};
    counts_add(tally_at(&quoter->lines, &key), costs, quoter->lines.width);
    if (quoter->lines.count > known)
        quote_around(quoter, path, line);
}

static void gather_lines(Quoter *quoter, const View *view) {
    const Profiler *profiler = view->profilers[SIDE_NOW];
    const Graph *graph = &view->grouped[SIDE_NOW].graph;
    g_autofree uint32_t *rows = view_rows_by_node(view, SIDE_NOW);
    for (uint32_t i = 0; i < profiler->sites.count; i++) {
        const Site *site = tally_key(&profiler->sites, i);
        uint32_t row = rows[graph->node_of[site->function]];
        if (row != TALLY_ABSENT && site->file && site->line)
            add_line(quoter, row, site->file, site->line, (End){-1, -1}, tally_counts(&profiler->sites, i));
    }
    /* Calls that recurse would count the same cost many times over. */
    for (uint32_t i = 0; graph->edges.count && !graph->estimated && i < profiler->calls.count; i++) {
        const Call *call = tally_key(&profiler->calls, i);
        uint32_t caller = graph->node_of[call->caller];
        uint32_t callee = graph->node_of[call->callee];
        if (rows[caller] != TALLY_ABSENT && call->file && call->line && !call->reentry && caller != callee)
            add_line(quoter, rows[caller], call->file, call->line, end_of(graph, rows, callee, quoter->names),
                     tally_counts(&profiler->calls, i));
    }
}

void html_add_lines(json_t *page, const View *view, Sources *loader, HtmlNames *names) {
    static const char *const fields[] = {"row", "file", "line", "callee", "calleeName", NULL};
    Quoter quoter = {.loader = loader, .names = names, .sources = json_object()};
    tally_init(&quoter.lines, sizeof(LineKey), profiler_width(view->profilers[SIDE_NOW]));
    gather_lines(&quoter, view);
    HtmlTable *table = html_table_new(view, fields, HTML_SELF);
    for (uint32_t i = 0; i < quoter.lines.count; i++)
        html_table_add(table, tally_key(&quoter.lines, i),
                       &(Row){.sides[SIDE_NOW].self = tally_counts(&quoter.lines, i)});
    tally_clear(&quoter.lines);
    json_put(page, "lines", html_table_finish(table));
    json_put(page, "sources", quoter.sources);
    json_put(page, "nearbyLines", json_integer(CONTEXT_LINES));
}
