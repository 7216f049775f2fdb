/* A program for live pages: two regions, and a line that must stay text. */
#include "regions/cprof.h"

static volatile unsigned sink;

__attribute__((noinline)) static void spin(unsigned turns) {
    while (turns--)
        sink += turns; /* </script><img src=x onerror=alert(1)> */
}

int main(int argc, char **argv) {
    (void)argv;
    for (unsigned i = 0; i < 200; i++) {
        CPROF_BEGIN("short");
        spin(100);
        CPROF_END("short");
        CPROF_BEGIN("<b>long</b>");
        spin(50 * i);
        CPROF_END("<b>long</b>");
    }
    return argc > 2;
}
