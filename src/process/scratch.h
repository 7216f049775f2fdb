/* A temporary file or folder that goes away however cprof ends, SIGKILL included: a guard process waits for
 * cprof's death, kills the profiled processes that still write there, and removes it. */
#ifndef CPROF_PROCESS_SCRATCH_H
#define CPROF_PROCESS_SCRATCH_H

#include <glib.h>
#include <sys/types.h>

typedef struct {
    char *path; /* absolute */
    void (*remove)(const char *path);
    pid_t guard;
    int lifeline;
} Scratch;

/* A private folder under TMPDIR. */
Scratch *scratch_new_folder(GError **error);

/* An unused name in `folder`, guarded before the caller creates the file. */
Scratch *scratch_new_name(const char *folder);

/* For what takes more care to remove: `remove` gets the path, here or in the guard. */
Scratch *scratch_new_with(const char *path, void (*remove)(const char *path));

/* Removes whatever is at the path. */
void scratch_free(Scratch *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scratch, scratch_free)

#endif
