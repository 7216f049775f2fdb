/* A small hot loop that misses the first-level cache often. */
#include <stdio.h>

enum { SIZE = 400 };

static double a[SIZE][SIZE], b[SIZE][SIZE], product[SIZE][SIZE];

int main(void) {
    for (int i = 0; i < SIZE; i++) {
        for (int j = 0; j < SIZE; j++) {
            a[i][j] = i + j;
            b[i][j] = i - j;
        }
    }
    double total = 0;
    for (int i = 0; i < SIZE; i++) {
        for (int j = 0; j < SIZE; j++) {
            for (int k = 0; k < SIZE; k++)
                product[i][j] += a[i][k] * b[k][j];
            total += product[i][j];
        }
    }
    printf("%f\n", total);
    return 0;
}
