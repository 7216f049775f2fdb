#include "support/profile.h"

#include <stdlib.h>
#include <string.h>

json_t *parse_json(const char *text) {
    static json_t *kept;
    json_error_t error;
    json_t *root = json_loads(text, JSON_REJECT_DUPLICATES, &error);
    if (!root)
        fail_msg("not JSON (%s):\n%.2000s", error.text, text);
    kept = kept ? kept : json_array();
    json_array_append_new(kept, root);
    return root;
}

json_t *member(const json_t *root, const char *path) {
    char **keys = g_strsplit(path, ".", -1);
    for (char **key = keys; *key; key++)
        root =
            json_is_array(root) ? json_array_get(root, strtoul(*key, NULL, 10)) : json_object_get(root, *key);
    g_strfreev(keys);
    if (!root)
        fail_msg("there is no %s", path);
    return (json_t *)root;
}

int64_t count_at(const json_t *root, const char *path) {
    if (!json_is_integer(member(root, path)))
        fail_msg("%s is not an integer", path);
    return json_integer_value(member(root, path));
}

const char *text_at(const json_t *root, const char *path) {
    return json_string_value(member(root, path));
}

static json_t *rows_of(const json_t *report) {
    return member(report, json_object_get(report, "regions") ? "regions" : "functions");
}

json_t *find_row(const json_t *report, const char *key, const char *text) {
    for (size_t i = 0; i < json_array_size(rows_of(report)); i++)
        if (g_strcmp0(text_at(json_array_get(rows_of(report), i), key), text) == 0)
            return json_array_get(rows_of(report), i);
    return NULL;
}

json_t *function_row(const json_t *report, const char *function) {
    json_t *row = find_row(report, "function", function);
    if (!row)
        fail_msg("there is no row for %s", function);
    return row;
}

static int64_t sum_rows(const json_t *report, const char *function, const char *event) {
    int64_t sum = 0;
    for (size_t i = 0; i < json_array_size(rows_of(report)); i++) {
        const json_t *row = json_array_get(rows_of(report), i);
        if (!function || g_strcmp0(text_at(row, "function"), function) == 0)
            sum += json_integer_value(json_object_get(member(row, "costs"), event));
    }
    return sum;
}

int64_t cost_of(const json_t *report, const char *function, const char *event) {
    return sum_rows(report, function, event);
}

static void add_costs(json_t *sums, const json_t *report, int sign) {
    size_t index;
    json_t *row;
    json_array_foreach(member(report, "functions"), index, row) {
        /* Code without a symbol is named after its object, where that is known. */
        const char *name = text_at(row, "function");
        name = name && *name != '[' ? name : "???";
        const char *event;
        json_t *cost;
        json_object_foreach(member(row, "costs"), event, cost) {
            g_autofree char *key = g_strdup_printf("%s of %s in %s:%lld", event, name, text_at(row, "file"),
                                                   json_integer_value(json_object_get(row, "line")));
            json_object_set_new(sums, key,
                                json_integer(json_integer_value(json_object_get(sums, key)) +
                                             sign * json_integer_value(cost)));
        }
    }
}

void assert_same_costs(const json_t *one, const json_t *other) {
    json_auto_t *sums = json_object();
    add_costs(sums, one, 1);
    add_costs(sums, other, -1);
    assert_true(json_object_size(sums) > 0);
    const char *key;
    json_t *difference;
    json_object_foreach(sums, key, difference) {
        if (json_integer_value(difference) != 0)
            fail_msg("%s differs by %lld", key, json_integer_value(difference));
    }
}

void assert_adds_up(const json_t *report) {
    const json_t *events = member(report, "events");
    assert_true(json_array_size(events) > 0);
    for (size_t i = 0; i < json_array_size(events); i++) {
        const char *event = json_string_value(json_array_get(events, i));
        if (json_is_real(json_object_get(member(report, "totals"), event)))
            continue;
        assert_int_equal(sum_rows(report, NULL, event) +
                             json_integer_value(json_object_get(member(report, "rest"), event)),
                         json_integer_value(json_object_get(member(report, "totals"), event)));
    }
}

void build_subject(const char *flags) {
    shell_ok("gcc -O1 -g -pthread \"$ROOT/fixtures/programs/subject.c\" -o subject %s", flags);
}

int subject_setup(void **state) {
    int failed = scratch_setup(state);
    build_subject("");
    return failed;
}
