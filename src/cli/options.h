/* The options: one table gives their parsing, the help and the shells' completions. */
#ifndef CPROF_CLI_OPTIONS_H
#define CPROF_CLI_OPTIONS_H

#include "render/report.h"
#include "run/cargo.h"
#include "view/query.h"

/* The commands that take an option. */
typedef enum {
    FOR_VALGRIND = 1 << 0, /* cache and call */
    FOR_REGIONS = 1 << 1,
    FOR_REPORT = 1 << 2,
    FOR_DIFF = 1 << 3,
    FOR_SUITE = 1 << 4, /* which also takes those of call */
    FOR_RUNS = FOR_VALGRIND | FOR_REGIONS,
    FOR_PROFILES = FOR_VALGRIND | FOR_REPORT | FOR_DIFF,
    FOR_ALL = FOR_RUNS | FOR_PROFILES,
} Audience;

typedef enum { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER } ColorChoice;

typedef enum { INLINED_AUTO, INLINED_ALWAYS, INLINED_NEVER } InlinedChoice;

/* Strings point into the command line, or into `strings`. */
typedef struct Options Options;
struct Options {
    Request request;
    Query query;
    unsigned engine; /* one more than an index in `engines`; 0 if none is named */
    bool rows_given;
    InlinedChoice inlined;
    size_t runs;
    const char *seed;  /* as given, or NULL */
    CargoTarget cargo; /* its `bin` may also be the path of any program */
    bool quiet;
    bool stacks;
    bool data_beside; /* --by data, for a format that shows it beside the functions */
    bool list_events;
    GPtrArray *source_folders;
    const char *save;
    const char *baseline;
    GPtrArray *limits; /* of Limit */
    unsigned format;   /* an index in `formats` */
    const char *output;
    const char *name;
    ColorChoice color;
    bool help;
    bool version;
    size_t jobs; /* 0 for the default */
    Pattern *filter;
    size_t shard; /* from 1 to `shards`; both are 0 without --shard */
    size_t shards;
    bool list;
    bool allow_vanished;

    /* A suite's worker sets this to get the profile in place of a report. It gives the exit status. */
    int (*take_profile)(const Options *options, Profiler *profiler, GError **error);

    const char *command;
    char **line;       /* what follows the command's name */
    GPtrArray *words;  /* the program and its arguments, or the files */
    bool dashes_first; /* the words all came after -- */
    bool as_cargo;     /* started as cargo-profiler */
    GStringChunk *strings;
};

Options options_make(void);
void options_clear(Options *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

static inline const Format *options_format(const Options *options) {
    return &formats[options->format];
}

typedef struct OptionRule OptionRule;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order in which a row reads best
struct OptionRule {
    const char *group; /* the heading that the help puts before it, or NULL */
    const char *name;  /* NULL if it has only a letter */
    char letter;
    const char *value; /* what the help calls its value, in brackets if optional; NULL for a flag */
    unsigned audience;
    bool (*take)(Options *options, const OptionRule *rule, const char *value, GError **error);
    size_t field;
    const char *(*choice)(unsigned index); /* its possible values; "" is skipped, and NULL ends them */
    const char *help;
};

/* Ends with a row that has no `take`. */
extern const OptionRule option_rules[];

/* The rule's choices, joined by `separator`. `left_out` has a bit for each one to omit. */
char *option_choices(const OptionRule *rule, unsigned left_out, const char *separator);

/* "--name", or "-n" where it has no other. */
char *option_spelling(const OptionRule *rule);

#endif
