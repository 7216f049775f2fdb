/* A call graph for Graphviz. Colour and the width of arrows follow inclusive cost, and type size self cost.
 */
#include "base/text.h"
#include "render/shorten.h"
#include "render/summary.h"
#include "view/pruned_graph.h"

#include <math.h>

/* Graphviz refuses a string of over 16 KB. */
enum { WIDEST_LABEL = 48, WIDEST_TEXT = 400 };

typedef struct {
    FILE *out;
    const Profiler *profiler;
    const Graph *graph;
    const Metric *metric;
} Drawing;

/* Graphviz reads both backslash escapes and HTML's entities in a quoted string. */
static void print_text(const Drawing *drawing, const char *raw, size_t width) {
    g_autofree char *text = shorten_name(raw ? raw : "???", width);
    for (const char *at = text; *at; at++) {
        if (*at == '"' || *at == '\\')
            fputc('\\', drawing->out);
        fputc(*at, drawing->out);
        if (*at == '&')
            fputs("amp;", drawing->out);
    }
}

static void print_figure(const Drawing *drawing, Value value, Style style, const char *after) {
    g_autofree char *text = figure_text(value, style, 0);
    fprintf(drawing->out, "%s%s", text, after);
}

static Value share_of(const Drawing *drawing, const int64_t *costs) {
    return value_percent(metric_value(drawing->metric, costs),
                         metric_value(drawing->metric, drawing->profiler->totals));
}

/* From 0 to 1. The root spreads out the small shares, which most are. */
static double heat_of(const Drawing *drawing, const int64_t *costs) {
    return sqrt(fmin(fabs(value_as_real(share_of(drawing, costs))) / 100, 1));
}

static void print_cost(const Drawing *drawing, const char *caption, const int64_t *costs) {
    fprintf(drawing->out, "\\n%s ", caption);
    print_figure(drawing, metric_value(drawing->metric, costs), STYLE_COUNT, "");
    if (value_known(share_of(drawing, costs))) {
        fputs(" (", drawing->out);
        print_figure(drawing, share_of(drawing, costs), STYLE_SHARE, ")");
    }
}

static void print_node(const Drawing *drawing, uint32_t node) {
    const Function *function = graph_function(drawing->graph, node);
    const char *place = function->file ? function->file : function->object;
    const int64_t *inclusive = graph_inclusive(drawing->graph, node);
    const int64_t *self = graph_self(drawing->graph, node);
    fprintf(drawing->out, "  n%u [label=\"", node);
    print_text(drawing, function->name, WIDEST_LABEL);
    fputs(function->form == FORM_INLINED ? " (inlined)" : "", drawing->out);
    if (place) {
        fputs("\\n", drawing->out);
        print_text(drawing, text_file_name(place), WIDEST_LABEL);
    }
    print_cost(drawing, "inclusive", inclusive);
    print_cost(drawing, "self", self);
    fputs("\", tooltip=\"", drawing->out);
    print_text(drawing, function->name, WIDEST_TEXT);
    double heat = heat_of(drawing, inclusive);
    fprintf(drawing->out, "\", fillcolor=\"%.3f,%.3f,1\", fontsize=%.0f];\n", 0.15 - 0.12 * heat,
            0.05 + 0.6 * heat, 10 + 12 * heat_of(drawing, self));
}

static void print_link(const Drawing *drawing, const Link *link) {
    fprintf(drawing->out, "  n%u -> n%u [", link->ends.caller, link->ends.callee);
    if (link->edge == TALLY_ABSENT) {
        fputs("style=dashed];\n", drawing->out);
        return;
    }
    const int64_t *costs = tally_counts(&drawing->graph->edges, link->edge);
    const int64_t *extras = costs + drawing->graph->width;
    fputs("label=\" ", drawing->out);
    if (extras[EDGE_OUTERMOST])
        print_figure(drawing, share_of(drawing, costs), STYLE_SHARE, "");
    else
        fputs("recursive", drawing->out);
    if (extras[EDGE_CALLS]) {
        fputs("\\n ", drawing->out);
        print_figure(drawing, value_count(extras[EDGE_CALLS]), STYLE_COUNT,
                     extras[EDGE_CALLS] == 1 ? " call" : " calls");
    }
    double heat = heat_of(drawing, costs);
    fprintf(drawing->out, "\", color=\"0.04,%.3f,0.7\", penwidth=%.1f];\n", heat, 0.7 + 4 * heat);
}

static void print_caption(const Drawing *drawing, const Report *report) {
    fputs("  label=\"", drawing->out);
    print_text(drawing, report->title ? report->title : "Profile", WIDEST_TEXT);
    fputs("\\n", drawing->out);
    print_figure(drawing, metric_value(drawing->metric, drawing->profiler->totals), STYLE_COUNT, " ");
    print_text(drawing, drawing->metric->name, WIDEST_LABEL);
    g_autoptr(Grid) facts = summary_facts(report);
    for (size_t row = 0; row < grid_rows(facts); row++) {
        if (grid_cell(facts, row, 1)->tone != TONE_BAD)
            continue;
        fputs("\\n", drawing->out);
        print_text(drawing, grid_cell(facts, row, 1)->text, WIDEST_TEXT);
    }
    if (drawing->graph->estimated)
        fputs("\\nInclusive costs of functions that call one another are upper bounds", drawing->out);
    fputs("\";\n", drawing->out);
}

void dot_write(FILE *out, const Report *report) {
    const View *view = report->view;
    Drawing drawing = {out, report_profiler(report), &view->grouped[SIDE_NOW].graph,
                       view->sort.sides[SIDE_NOW]};
    g_auto(PrunedGraph) pruned;
    pruned_graph_init(&pruned, view, &view->sort);
    fputs("digraph profile {\n"
          "  graph [fontname=Helvetica, fontsize=16, labelloc=t, nodesep=0.25, ranksep=0.3];\n"
          "  node [fontname=Helvetica, shape=box, style=\"filled,rounded\", color=gray60];\n"
          "  edge [fontname=Helvetica, fontsize=9, color=gray60];\n",
          out);
    print_caption(&drawing, report);
    for (unsigned i = 0; i < pruned.nodes->len; i++)
        print_node(&drawing, g_array_index(pruned.nodes, uint32_t, i));
    FOR_EACH (const Link, link, pruned.links)
        print_link(&drawing, link);
    fputs("}\n", out);
}
