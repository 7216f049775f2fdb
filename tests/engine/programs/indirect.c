/* An indirect function, whose resolver's work is no part of it. */
#include "../../run/programs/spin.h"

static void implementation(void) {
    spin(100);
}

static __attribute__((used)) void (*resolve(void))(void) {
    spin(5000);
    return implementation;
}

void chosen(void) __attribute__((ifunc("resolve")));

int main(void) {
    chosen();
    spin(5000);
    chosen();
    return 0;
}
