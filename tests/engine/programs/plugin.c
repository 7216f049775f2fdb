/* Built twice, with two names for WORK, into libraries that are loaded at the same address. */
#include "work.h"

DEFINE_WORK(WORK)

void plugin_run(void);

void plugin_run(void) {
    WORK();
}
