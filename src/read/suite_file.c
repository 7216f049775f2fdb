#include "read/suite_file.h"

#include "base/error.h"
#include "base/input.h"

#include <string.h>

#define SHARED_GROUP "suite"

typedef struct {
    GPtrArray *groups;
    GHashTable *by_name;
    unsigned line;
} Parser;

/* The name runs to the last bracket, so that it may hold brackets itself. */
static bool parse_group(Parser *parser, char *text, GError **error) {
    char *end = strrchr(text, ']');
    if (!end || !strchr("#;", end[1 + strspn(end + 1, " \t")]))
        return REFUSE(error, "write a group as [NAME], on a line of its own");
    *end = '\0';
    const char *name = g_strstrip(text + 1);
    if (!*name)
        return REFUSE(error, "the group has no name");
    const Benchmark *earlier = g_hash_table_lookup(parser->by_name, name);
    if (earlier)
        return REFUSE(error, "the name '%s' is used twice, first on line %u", name, earlier->line);
    Benchmark *group = benchmarks_add(parser->groups, name, NULL);
    group->line = parser->line;
    g_hash_table_insert(parser->by_name, group->name, group);
    return true;
}

static bool parse_key(Parser *parser, char *text, GError **error) {
    char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return REFUSE(error, "expected [NAME], KEY = VALUE or a # comment");
    *equals = '\0';
    const char *name = g_strstrip(text);
    if (!parser->groups->len)
        return REFUSE(error,
                      "the key '%s' is in no group; put it under [" SHARED_GROUP "] or a benchmark's name",
                      name);
    const Benchmark *group = parser->groups->pdata[parser->groups->len - 1];
    /* A comment may follow a value after " # ". In a command, the quotes decide where one starts. */
    char *comment = strcmp(name, "command") == 0 ? NULL : strstr(equals + 1, " # ");
    if (comment)
        *comment = '\0';
    if (strcmp(name, "limit") != 0) {
        suite_keys_add(group->keys, name, g_strstrip(equals + 1), parser->line);
        return true;
    }
    /* Limits may also form a list, as key files write one: "Ir=+2%; Dr=+5%;". */
    g_auto(GStrv) items = g_strsplit(equals + 1, ";", -1);
    unsigned before = group->keys->len;
    for (char **item = items; *item; item++)
        if (*g_strstrip(*item))
            suite_keys_add(group->keys, name, *item, parser->line);
    return group->keys->len > before || REFUSE(error, "limit needs a value, such as Ir=+2%%");
}

/* Whether both limit one thing, and are both caps or both changes: "Ir=+2%" and "Ir=+10%". */
static bool limits_overlap(const SuiteKey *one, const SuiteKey *other) {
    const char *equals = strrchr(one->value, '=');
    if (strcmp(one->name, "limit") != 0 || strcmp(other->name, "limit") != 0 || !equals)
        return false;
    size_t length = (size_t)(equals + 1 - one->value);
    return g_ascii_strncasecmp(one->value, other->value, length) == 0 &&
           g_ascii_isdigit(one->value[length]) == g_ascii_isdigit(other->value[length]);
}

static void inherit(Benchmark *group, const Benchmark *shared) {
    GPtrArray *keys = suite_keys_new();
    for (unsigned i = 0; i < shared->keys->len; i++) {
        bool replaced = false;
        for (unsigned own = 0; own < group->keys->len; own++)
            replaced |= limits_overlap(shared->keys->pdata[i], group->keys->pdata[own]);
        if (!replaced)
            suite_keys_share(keys, shared->keys->pdata[i]);
    }
    g_ptr_array_extend_and_steal(keys, group->keys);
    group->keys = keys;
}

static bool parse_line(Parser *parser, char *text, GError **error) {
    if (parser->line == 1 && (g_str_has_prefix(text, "\xff\xfe") || g_str_has_prefix(text, "\xfe\xff")))
        return REFUSE(error, "the file is in UTF-16; save it as UTF-8");
    if (g_str_has_prefix(text, "\xef\xbb\xbf"))
        text += strlen("\xef\xbb\xbf");
    g_strstrip(text);
    if (strchr(text, '\r'))
        return REFUSE(error, "a carriage return stands inside the line; end lines with LF or CRLF");
    if (!*text || *text == '#' || *text == ';')
        return true;
    return *text == '[' ? parse_group(parser, text, error) : parse_key(parser, text, error);
}

GPtrArray *suite_file_read(const char *path, GError **error) {
    g_autoptr(Input) input = input_open(path, error);
    if (!input)
        return NULL;
    g_autoptr(GPtrArray) groups = benchmarks_new();
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    Parser parser = {groups, by_name, 0};
    for (char *text; (text = input_line(input, error));) {
        parser.line++;
        if (!parse_line(&parser, text, error)) {
            input_blame(input, error);
            return NULL;
        }
    }
    if (input->failed)
        return NULL;
    Benchmark *shared = g_hash_table_lookup(by_name, SHARED_GROUP);
    for (unsigned i = 0; shared && i < groups->len; i++)
        if (groups->pdata[i] != shared)
            inherit(groups->pdata[i], shared);
    g_ptr_array_remove(groups, shared);
    if (groups->len)
        return g_steal_pointer(&groups);
    return REFUSE_NULL(error, "%s has no benchmark; add a group such as [parse] with command = ./bin", path);
}
