/* A library whose function NAME has an inlined copy of `hot`. */
#include "../../run/programs/spin.h"

static inline __attribute__((always_inline)) void hot(void) {
    spin(1000);
}

void NAME(void);

void NAME(void) {
    hot();
    spin(10);
}
