/* Inlined functions whose instructions can be counted by eye. */
#define NOPS(count) __asm__ volatile(".rept " #count "\nnop\n.endr")

/* Seven instructions and a return. */
__attribute__((noinline)) static void leaf(void) {
    NOPS(7);
}

__attribute__((always_inline)) static inline void inner(void) {
    NOPS(100);
}

/* Thirty instructions and a call. */
__attribute__((always_inline)) static inline void outer(void) {
    NOPS(30);
    inner();
    leaf();
}

int main(void) {
    outer();
    outer();
    return 0;
}
