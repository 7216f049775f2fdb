/* gcc -O2 merges these two functions. */
static volatile long sink;

__attribute__((noinline)) static void left(long rounds) {
    while (rounds--)
        sink++;
}

__attribute__((noinline)) static void right(long rounds) {
    while (rounds--)
        sink++;
}

int main(int argc, char **argv) {
    (void)argv;
    left(argc);
    right(argc + 1000);
    return 0;
}
