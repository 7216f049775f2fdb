#include "render/html/html_table.h"

#include "base/text.h"
#include "render/figure.h"

enum { WIDEST_BRIEF = 48 };

typedef struct {
    const char *name;
    uint64_t inlined;
} NameKey;

void html_names_init(HtmlNames *names) {
    *names = (HtmlNames){.texts = json_array(), .briefs = json_array(), .inlined = json_array()};
    tally_init(&names->keys, sizeof(NameKey), 0);
    html_name(names, NULL);
}

void html_names_clear(HtmlNames *names) {
    tally_clear(&names->keys);
    json_decref(names->texts);
    json_decref(names->briefs);
    json_decref(names->inlined);
}

int64_t html_function(HtmlNames *names, const char *name, uint64_t form) {
    uint32_t number = tally_add(&names->keys, &(NameKey){name, form == FORM_INLINED});
    if (number == json_array_size(names->texts)) {
        g_autofree char *text = text_printable(name ? name : "???");
        g_autofree char *brief = text_width(text) > WIDEST_BRIEF ? shorten_name(text, WIDEST_BRIEF) : NULL;
        json_array_append_new(names->texts, json_of_text(text));
        json_array_append_new(names->briefs, json_of_text(brief));
        if (form == FORM_INLINED)
            json_array_append_new(names->inlined, json_integer(number));
    }
    return number;
}

int64_t html_name(HtmlNames *names, const char *name) {
    return html_function(names, name, FORM_REAL);
}

json_t *html_text(const char *raw) {
    g_autofree char *text = raw ? text_printable(raw) : NULL;
    return json_of_text(text);
}

typedef struct {
    GString *text;
    json_t *string;    /* its place in the table's JSON, filled at the end */
    HtmlFigure figure; /* 0 for a field */
    Aspect aspect;
    const Measure *measure;
} HtmlColumn;

struct HtmlTable {
    json_t *json;
    GArray *columns; /* of HtmlColumn, the fields first */
};

static json_t *add_column(HtmlTable *table, HtmlColumn column) {
    column.text = g_string_new(NULL);
    column.string = json_string("");
    g_array_append_val(table->columns, column);
    return column.string;
}

static json_t *add_side(HtmlTable *table, const View *view, HtmlColumn like) {
    if (like.figure == HTML_CALLS)
        return add_column(table, like);
    json_t *measures = json_array();
    FOR_EACH (const Measure, measure, view->measures) {
        like.measure = measure;
        json_array_append_new(measures, add_column(table, like));
    }
    return measures;
}

HtmlTable *html_table_new(const View *view, const char *const *fields, unsigned figures) {
    static const char *const keys[] = {"self", "inclusive", "calls"};
    HtmlTable *table = g_new(HtmlTable, 1);
    *table = (HtmlTable){json_object(), g_array_new(false, false, sizeof(HtmlColumn))};
    for (; *fields; fields++)
        json_put(table->json, *fields, add_column(table, (HtmlColumn){0}));
    for (unsigned bit = 0; bit < G_N_ELEMENTS(keys); bit++) {
        if (!(figures & 1U << bit))
            continue;
        json_t *sides = json_array();
        FOR_EACH_SIDE (side, view)
            json_array_append_new(
                sides, add_side(table, view, (HtmlColumn){.figure = 1U << bit, .aspect = (Aspect)side}));
        json_put(table->json, keys[bit], sides);
    }
    return table;
}

void html_table_add(HtmlTable *table, const int64_t *fields, const Row *row) {
    for (unsigned i = 0; i < table->columns->len; i++) {
        const HtmlColumn *column = &g_array_index(table->columns, HtmlColumn, i);
        Value value = !column->figure ? value_count(fields[i])
                      : column->figure == HTML_CALLS
                          ? row_calls(row, column->aspect)
                          : row_value(row, column->measure, column->aspect, column->figure == HTML_INCLUSIVE);
        figure_append(column->text, value, STYLE_EXACT, 0);
        g_string_append_c(column->text, ',');
    }
}

json_t *html_table_finish(HtmlTable *table) {
    FOR_EACH (const HtmlColumn, column, table->columns) {
        json_string_setn_nocheck(column->string, column->text->str, column->text->len);
        g_string_free(column->text, true);
    }
    json_t *json = table->json;
    g_array_unref(table->columns);
    g_free(table);
    return json;
}
