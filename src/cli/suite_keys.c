#include "cli/suite_keys.h"

#include "base/error.h"
#include "cli/command.h"

#include <string.h>

static const OptionRule *rule_of(const char *name) {
    for (const OptionRule *rule = option_rules; rule->take; rule++)
        if (g_strcmp0(rule->name, name) == 0)
            return rule;
    return NULL;
}

static bool is_for_whole_suite(const OptionRule *rule) {
    static const char *const names[] = {"save",  "baseline", "format",  "output", "name",
                                        "color", "help",     "version", NULL};
    return !(rule->audience & FOR_VALGRIND) || g_strv_contains(names, rule->name);
}

/* An index may come from anywhere, so it must not choose the folders whose files a report shows. The profile
 * has already been narrowed by `only`. */
bool suite_key_is_saved(const char *name) {
    const OptionRule *rule = rule_of(name);
    return rule && rule->audience & FOR_REPORT && !is_for_whole_suite(rule) &&
           strcmp(name, "source-dir") != 0 && strcmp(name, "only") != 0;
}

bool suite_line_has(const Options *suite, bool (*test)(const OptionRule *rule)) {
    for (char **word = suite->line; *word && strcmp(*word, "--") != 0; word++) {
        const char *attached;
        const OptionRule *rule = **word == '-' && (*word)[1] ? option_find(*word, &attached) : NULL;
        if (rule && test(rule))
            return true;
    }
    return false;
}

static bool apply_key(Options *own, const SuiteKey *key, bool is_last, GError **error) {
    if (g_strv_contains((const char *[]){KEY_COMMAND, KEY_GOOGLE_BENCHMARK, KEY_CTEST, NULL}, key->name))
        return true;
    const OptionRule *rule = rule_of(key->name);
    if (!rule)
        return REFUSE(error,
                      "unknown key '%s'; a key is " KEY_COMMAND ", " KEY_GOOGLE_BENCHMARK ", " KEY_CTEST
                      " or a long option of 'cprof call', without its dashes",
                      key->name);
    if (is_for_whole_suite(rule))
        return REFUSE(error, "'%s' cannot be a key; give --%s on the command line", key->name, key->name);
    if (!rule->value && strcmp(key->value, "true") != 0 && strcmp(key->value, "false") != 0)
        return REFUSE(error, "%s is true or false, not '%s'", key->name, key->value);
    if (!*key->value)
        return REFUSE(error, "%s needs a value: %s = %s", key->name, key->name, rule->value);
    /* The table can only turn a flag on, so a later false must keep an earlier true from being applied. */
    if (!rule->value && (!is_last || strcmp(key->value, "false") == 0))
        return true;
    if (rule->take(own, rule, rule->value ? key->value : NULL, error))
        return true;
    g_prefix_error(error, "%s: ", key->name);
    return false;
}

bool suite_keys_apply(Options *own, const Options *suite, const GPtrArray *keys, unsigned count,
                      GError **error) {
    for (unsigned i = 0; i < count; i++) {
        const SuiteKey *key = keys->pdata[i];
        if (!apply_key(own, key, key == suite_keys_find(keys, key->name), error))
            return false;
    }
    if (!parse_command_line(command_find(suite->command), suite->line, own, error))
        return false;
    g_ptr_array_set_size(own->words, 0);
    own->save = own->baseline = NULL;
    return true;
}
