/* A library with a function of its own that is called NAME, as one of the program's is. */
#include "spin.h"

#ifndef NAME
#define NAME parse
#endif

static volatile int sink;

__attribute__((noinline)) static void NAME(void) {
    spin(7000);
    sink = 0;
}

void library_entry(void) {
    NAME();
    sink = 0;
}
