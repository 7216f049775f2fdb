#include "read/own_allocator.h"

/* An allocator takes at least SMALLEST_ARENA from the kernel. A program that has one may still make a few
 * calls to the C library's, for less than that. */
enum { SMALLEST_ARENA = 64 << 10, SMALLEST_NOTED = 1 << 20 };

/* Messages that stripping leaves in a file. */
static const struct {
    const char *text;
    const char *title;
} known_allocators[] = {
    {"runtime: out of memory", "Go's allocator, which --heap does not know"},
    {"<jemalloc>: ", "jemalloc without its symbols"},
    {"mimalloc: ", "mimalloc without its symbols"},
};

void own_allocator_review(Profiler *profiler, const MemoryUse *use) {
    if (use->mapped < SMALLEST_ARENA)
        return;
    for (size_t i = 0; use->file && i < G_N_ELEMENTS(known_allocators); i++) {
        if (object_file_has_text(use->file, known_allocators[i].text)) {
            profiler_note_gap(profiler, "%s has %s, so its allocations are not counted", use->path,
                              known_allocators[i].title);
            return;
        }
    }
    if (use->unnamed >= SMALLEST_ARENA && use->asked < SMALLEST_ARENA)
        profiler_note_gap(profiler,
                          "%s has no symbols and maps its memory itself, so it may have an allocator that "
                          "cannot be seen; build it with symbols",
                          use->path);
    else if (use->mapped >= SMALLEST_NOTED)
        profiler_note(profiler, "%s also maps memory itself, which is not counted as allocations", use->path);
}
