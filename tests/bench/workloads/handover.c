/* Four threads pass a short queue of numbers among themselves, and so spend their time waking one another. */
#include <pthread.h>
#include <stdio.h>

enum { PAIRS = 2, NUMBERS = 100000, QUEUE_LENGTH = 8 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_room = PTHREAD_COND_INITIALIZER;
static pthread_cond_t has_number = PTHREAD_COND_INITIALIZER;
static long queue[QUEUE_LENGTH];
static int length;
static long sum;

static void *produce(void *unused) {
    for (long number = 0; number < NUMBERS; number++) {
        pthread_mutex_lock(&mutex);
        while (length == QUEUE_LENGTH)
            pthread_cond_wait(&has_room, &mutex);
        queue[length++] = number;
        pthread_cond_signal(&has_number);
        pthread_mutex_unlock(&mutex);
    }
    return unused;
}

static void *consume(void *unused) {
    for (long taken = 0; taken < NUMBERS; taken++) {
        pthread_mutex_lock(&mutex);
        while (length == 0)
            pthread_cond_wait(&has_number, &mutex);
        sum += queue[--length];
        pthread_cond_signal(&has_room);
        pthread_mutex_unlock(&mutex);
    }
    return unused;
}

int main(void) {
    pthread_t threads[2 * PAIRS];
    for (int i = 0; i < 2 * PAIRS; i++)
        pthread_create(&threads[i], NULL, i % 2 ? produce : consume, NULL);
    for (int i = 0; i < 2 * PAIRS; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", sum);
    return 0;
}
