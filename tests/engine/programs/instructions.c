/* Instructions whose accesses are easy to miscount. Prints a checksum of what they computed. */
#include <immintrin.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { SIZE = 1 << 17, ROUNDS = 3000 };

static _Alignas(64) unsigned char memory[SIZE + 1024];
static uint64_t checksum;

static unsigned char *place(int round) {
    return &memory[round * 4099 % SIZE];
}

static void repeated(int round) {
    void *to = place(round);
    const void *from = place(round + 7);
    size_t count = (size_t)round % 90;
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
    count = (size_t)round % 9;
    __asm__ volatile("rep stosq" : "+D"(to), "+c"(count) : "a"(round) : "memory");
    count = 40;
    __asm__ volatile("repe cmpsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory", "cc");
    checksum += count;
}

static void across_lines(int round) {
    uint64_t word;
    memcpy(&word, place(round), sizeof word);
    _mm_storeu_si128((__m128i *)place(round + 1), _mm_loadu_si128((const __m128i *)place(round + 2)));
    __asm__ volatile("addq %1, (%0)" : : "r"(place(round + 3)), "r"(word) : "memory", "cc");
    checksum += word;
}

__attribute__((target("avx2"))) static void masked(int round) {
    __m256i mask =
        _mm256_sllv_epi32(_mm256_set1_epi32(round), _mm256_setr_epi32(24, 25, 26, 27, 28, 29, 30, 31));
    __m256i loaded = _mm256_maskload_epi32((const int *)place(round), mask);
    _mm256_maskstore_epi32((int *)place(round + 5), mask, _mm256_add_epi32(loaded, mask));
    __m256i indices = _mm256_and_si256(loaded, _mm256_set1_epi32(127));
    __m256i gathered = _mm256_mask_i32gather_epi32(loaded, (const int *)place(round + 9), indices, mask, 4);
    checksum += (uint32_t)_mm256_extract_epi32(gathered, 3);
}

static void atomics(int round) {
    _Atomic uint64_t *pair = (_Atomic uint64_t *)&memory[round * 4112 % SIZE];
    uint64_t low = atomic_fetch_add(pair, 3);
    uint64_t high = atomic_exchange(pair + 1, low);
    atomic_compare_exchange_strong(pair, &low, high);
    __asm__ volatile("lock cmpxchg16b (%2)"
                     : "+a"(low), "+d"(high)
                     : "r"(pair), "b"(1L), "c"(2L)
                     : "memory", "cc");
    checksum += low + high;
}

/* Valgrind does these in helpers, whose accesses are longer than a line or of odd sizes. */
static void helpers(int round) {
    static _Alignas(16) unsigned char state[1024];
    __asm__ volatile("fxsave (%0); fxrstor (%0)" : : "r"(&state[(size_t)round % 32 * 16]) : "memory");
    volatile long double extended = round;
    checksum += (uint64_t)(extended * 3);
}

/* Scalars loaded into vector registers, then used whole, partly overwritten or replaced. */
static void scalars(int round) {
    double wide[2] = {round + 0.5, round * 3.0};
    float narrow = (float)round;
    uint64_t out[8] = {0};
    __asm__ volatile("movsd (%1), %%xmm0; movups %%xmm0, (%0)\n"
                     "movss (%2), %%xmm1; movups %%xmm1, 16(%0)\n"
                     "movsd (%1), %%xmm2; movhpd 8(%1), %%xmm2; movups %%xmm2, 32(%0)\n"
                     "movsd 8(%1), %%xmm3; movss %%xmm1, %%xmm3; movups %%xmm3, 48(%0)"
                     :
                     : "r"(out), "r"(wide), "r"(&narrow)
                     : "xmm0", "xmm1", "xmm2", "xmm3", "memory");
    for (size_t i = 0; i < sizeof out / sizeof *out; i++)
        checksum = checksum * 31 + out[i];
}

int main(void) {
    for (size_t i = 0; i < sizeof memory; i++)
        memory[i] = (unsigned char)(i * i >> 5);
    for (int round = 0; round < ROUNDS; round++) {
        repeated(round);
        across_lines(round);
        if (__builtin_cpu_supports("avx2"))
            masked(round);
        atomics(round);
        helpers(round);
        scalars(round);
    }
    printf("%lu\n", checksum);
    return 0;
}
