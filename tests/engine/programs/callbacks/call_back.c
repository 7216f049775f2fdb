/* The C half of main.go. */
#include "../expect.h"

void grow(void);

FUNCTION void call_back(void) {
    grow();
    SPIN_UNDER("main.caller;call_back", 100);
}

FUNCTION void go_on(void) {
    SPIN_UNDER("main.caller;go_on", 200);
}
