#include "spin.h"

#include <cprof.h>

int main(void) {
    CPROF_BEGIN("read");
    spin(100);
    CPROF_END("read");
    CPROF_BEGIN("skipped");
    spin(200);
    CPROF_END("skipped");
    CPROF_BEGIN("write");
    spin(400);
    CPROF_END("write");
    return 0;
}
