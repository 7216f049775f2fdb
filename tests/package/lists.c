/* Allocates a list of 16-byte nodes. The argument is their number, or "random". */
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

typedef struct Node {
    struct Node *next;
    long value;
} Node;

__attribute__((noinline)) static Node *build_list(long length) {
    Node *head = NULL;
    for (long i = 0; i < length; i++) {
        Node *node = malloc(sizeof *node);
        if (!node)
            abort();
        *node = (Node){head, i};
        head = node;
    }
    return head;
}

static long choose_length(const char *argument) {
    if (strcmp(argument, "random") != 0)
        return strtol(argument, NULL, 10);
    unsigned short number = 0;
    if (getrandom(&number, sizeof number, 0) < 0)
        abort();
    return 1000 + number;
}

int main(int argc, char **argv) {
    Node *head = build_list(argc > 1 ? choose_length(argv[1]) : 0);
    while (head) {
        Node *next = head->next;
        free(head);
        head = next;
    }
    return 0;
}
