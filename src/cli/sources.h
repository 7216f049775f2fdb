/* Finds and loads the source files that a profile names. */
#ifndef CPROF_CLI_SOURCES_H
#define CPROF_CLI_SOURCES_H

#include "view/listing.h"

typedef struct Sources Sources;

/* Looks at the path itself, and for its endings under `folders`. With `confined`,
 * only files that really lie in those or the working folder are read: a profile from someone else must not
 * pull any other file into a report that is passed on. `taken` is the profile's time. */
Sources *sources_new(const GPtrArray *folders, bool confined, int64_t taken);
void sources_free(Sources *sources);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sources, sources_free)

/* A SourceLoader, whose context is the Sources. The file lives as long as the Sources. */
const SourceFile *sources_load(void *context, const char *path);

#endif
