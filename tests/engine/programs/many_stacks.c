/* Makes calls from 65,535 distinct stacks, none of them deep. */
static void right(int depth);

// NOLINTBEGIN(misc-no-recursion): each path through the two is a stack of its own
static void left(int depth) {
    if (depth > 0) {
        left(depth - 1);
        right(depth - 1);
    }
}

static void right(int depth) {
    if (depth > 0) {
        right(depth - 1);
        left(depth - 1);
    }
}
// NOLINTEND(misc-no-recursion)

int main(void) {
    left(16);
    return 0;
}
