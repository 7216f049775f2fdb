/* Puts source text beside the lines of a --source view. */
#ifndef CPROF_VIEW_LISTING_H
#define CPROF_VIEW_LISTING_H

#include "view/view.h"

/* On either side of a line that has cost. */
enum { CONTEXT_LINES = 3 };

typedef enum { SOURCE_FOUND, SOURCE_NEWER, SOURCE_MISSING, SOURCE_OUTSIDE } SourceState;

typedef struct {
    SourceState state;
    GPtrArray *lines; /* the first is line 1; empty unless the file was read */
    char *text;       /* that they point into */
} SourceFile;

/* The model does no I/O, so it is handed its files. Never gives NULL. */
typedef struct {
    const SourceFile *(*load)(void *context, const char *path);
    void *context;
} SourceLoader;

/* Why the file's text is absent or may mislead, or NULL. */
const char *source_state_warning(SourceState state);

/* Gives each line its text, and adds the lines around it as rows with no figures. What is wrong with a
 * function's own file is noted in `noted`. */
void listing_fill(View *view, SourceLoader loader, Profiler *noted);

#endif
