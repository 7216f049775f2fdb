/* Compiled twice, under two names and with two values of CALLER, for two static functions named helper. */
static volatile unsigned sink;

static void work(void) {
    for (unsigned i = 0; i < 100000; i++)
        sink += i;
}

static void helper(void) {
    work();
}

void CALLER(void) {
    helper();
}
