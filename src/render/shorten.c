#include "render/shorten.h"

#include "base/pattern.h"
#include "base/text.h"

#include <string.h>

/* Each is applied until the name fits or it changes nothing. */
static const struct {
    const char *pattern;
    const char *replacement;
} steps[] = {
    /* "a::f::h0123456789abcdef", "f[abi:cxx11]", "std::__cxx11::list" and "memcpy@@GLIBC_2.14" */
    {"::h[0-9a-f]{16}\\b|\\[abi:\\w+\\]|\\[[0-9a-f]{12,16}\\]|(?<=std::)__(?:cxx11|1)::|@@?[A-Z]\\w*_[\\d.]+",
     ""},
    /* "(anonymous namespace)::f" to "f", and "0x0000a1" to "0xa1" */
    {"\\(anonymous namespace\\)::|(?<=\\b0x)0+(?=[0-9a-f])", ""},
    /* "map<int, list<int>>" to "map<int, list<…>>", and then to "map<…>" */
    {"(?<!operator)(?<=\\w|operator>>|operator<< |operator< "
     "|operator>|operator\\(\\)|operator[-+*/=]|operator[!=]=)<(?!…>)(?:[^<>]|<(?:…)?>|<lambda[^<>]*>|->)++>",
     "<…>"},
    /* "f(int, char*)" to "f(…)" */
    {"(?<=[\\w<>)\\]=])\\((?!…\\)|\\d+ |new\\))(?:[^()]|\\((?:…|\\*|&)?\\))++\\)", "(…)"},
    /* "f(…) const [clone .isra.0]" to "f(…)" */
    {"(?<=\\)) const\\b| \\[clone [^\\]]*\\]", ""},
    /* "unsigned long f<…>(…)" to "f<…>(…)" */
    {"(?:^|(?<=[^:]:))(?:[\\w*&]|::|<…>| (?=[\\w*&]))+ (?=(?:\\w|::|<…>)+(?:[-+*/!<>=]{1,2} ?)?<…>\\()", ""},
    /* "std::vector<…>::at" to "vector<…>::at" */
    {"(?<![\\w>])\\w+::(?=\\w+(?:<…>)?(?:::|>| as ))", ""},
    /* "/usr/include/a.h:f" to "…/include/a.h:f" */
    {"(?<=^|^<- |^-> )(?:…/|/)?[^/: ]*/(?=[^: ])(?<!^…/)", "…/"},
    /* "f::{lambda(…)#1}::operator()(…)" to "f::{lambda(…)#1}" */
    {"(?<=\\d\\})::operator\\(\\)(?:<…>)?(?:\\((?:…)?\\))?$", ""},
    /* "vector<…>::at(…)" to "vector::at" */
    {"<…>(?!::$)|(?<=\\w)\\((?:…)?\\)", ""},
    /* "a.h:f" to "…:f" */
    {"(?<=^|^<- |^-> )(?!…:)[^:<( ]+(?=:[^:])", "…"},
    /* "…:f" to "f", which is better than a cut in the function's name */
    {"(?<=^|^<- |^-> )…:(?!:)", ""},
};

char *shorten_end(const char *raw, size_t width) {
    g_autofree char *text = text_printable(raw);
    if (!*text_fitting_start(text, width))
        return g_steal_pointer(&text);
    return width ? g_strdup_printf("%.*s…", (int)(text_fitting_start(text, width - 1) - text), text)
                 : g_strdup("");
}

/* The function's own name comes last, so the end gets most of the room. */
static char *shorten_middle(const char *text, size_t width) {
    size_t excess = text_width(text) - width + 1;
    const char *head_end = text_fitting_start(text, width / 4);
    const char *tail = text_fitting_start(head_end, excess);
    g_autofree char *cut = g_strdup_printf("%.*s…%s", (int)(head_end - text), text, tail);
    return shorten_end(cut, width);
}

static char *shorten_words(const char *name, size_t width) {
    enum { MOST_ROUNDS = 40 };
    g_autofree char *text = text_printable(name);
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        for (int round = 0; round < MOST_ROUNDS && text_width(text) > width; round++) {
            g_autofree char *before = text;
            text = pattern_replace(pattern_constant(steps[i].pattern), before, steps[i].replacement);
            if (strcmp(text, before) == 0)
                break;
        }
    }
    return text_width(text) <= width ? g_steal_pointer(&text) : shorten_middle(text, width);
}

char *shorten_name(const char *name, size_t width) {
    static const char mark[] = " (inlined)";
    if (!g_str_has_suffix(name, mark) || width <= 2 * strlen(mark))
        return shorten_words(name, width);
    g_autofree char *bare = g_strndup(name, strlen(name) - strlen(mark));
    g_autofree char *shortened = shorten_words(bare, width - strlen(mark));
    return g_strconcat(shortened, mark, NULL);
}
