/* Finds the source files that a profile names, and puts their text beside the lines of a --source view. */
#ifndef CPROF_VIEW_SOURCE_H
#define CPROF_VIEW_SOURCE_H

#include "view/view.h"

/* On either side of a line that has cost. */
enum { CONTEXT_LINES = 3 };

typedef enum { SOURCE_FOUND, SOURCE_NEWER, SOURCE_MISSING, SOURCE_OUTSIDE } SourceState;

typedef struct {
    SourceState state;
    GPtrArray *lines; /* the first is line 1; empty unless the file was read */
    char *text;       /* that they point into */
} SourceFile;

typedef struct Sources Sources;

/* Why the file's text is absent or may mislead, or NULL. */
const char *source_state_warning(SourceState state);

/* Gives each line its text, and adds the lines around it as rows with no figures. What is wrong with a
 * function's own file goes to the view's notes. */
void sources_annotate(Sources *sources, View *view);

/* Looks at the path itself, and for its endings under `folders`. With `confined`,
 * only files that really lie in those or the working folder are read: a profile from someone else must not
 * pull any other file into a report that is passed on. `taken` is the profile's time. */
Sources *sources_new(const GPtrArray *folders, bool confined, int64_t taken);
void sources_free(Sources *sources);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sources, sources_free)

/* Never gives NULL. The file lives as long as the Sources. */
const SourceFile *sources_load(Sources *sources, const char *path);

#endif
