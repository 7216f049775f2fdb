/* Steers the count with client requests, so that no spin of 5000 is in it. */
#include "../../run/programs/spin.h"

#include <valgrind/callgrind.h>

/* Valgrind has a header for these from 3.22 on. */
enum { CACHEGRIND_START = VG_USERREQ_TOOL_BASE('C', 'G'), CACHEGRIND_STOP };

int main(void) {
    spin(5000);
    CALLGRIND_ZERO_STATS;
    spin(10);
    CALLGRIND_DUMP_STATS;
    CALLGRIND_TOGGLE_COLLECT;
    spin(5000);
    CALLGRIND_TOGGLE_COLLECT;
    spin(20);
    CALLGRIND_STOP_INSTRUMENTATION;
    spin(5000);
    CALLGRIND_START_INSTRUMENTATION;
    spin(40);
    VALGRIND_DO_CLIENT_REQUEST_STMT(CACHEGRIND_STOP, 0, 0, 0, 0, 0);
    spin(5000);
    VALGRIND_DO_CLIENT_REQUEST_STMT(CACHEGRIND_START, 0, 0, 0, 0, 0);
    spin(80);
    return 0;
}
