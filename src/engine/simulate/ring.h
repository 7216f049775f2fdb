/* Carries batches of trace records to a simulator on a second thread. Only one thread may call in. */
#ifndef CPROF_ENGINE_SIMULATE_RING_H
#define CPROF_ENGINE_SIMULATE_RING_H

#include "engine/simulate/simulator.h"

/* Batches are copied in whole lines of the host's cache: each must start at one, and its last is read whole.
 */
enum { RING_LINE_SIZE = 64, RING_MAX_BATCH_WORDS = 8192 };

typedef struct Ring Ring;

/* Lives as long as the process. */
Ring *ring_new(Simulator *simulator);

/* Starts the thread, which has the simulator to itself except just after a ring_drain. False if the kernel
 * refuses. */
bool ring_start(Ring *ring);

/* `words` includes the simulator's end mark. Waits while the ring is full. */
void ring_send(Ring *ring, const uint64_t *batch, size_t words);

/* Both return when every batch has been simulated. The second also ends the thread. */
void ring_drain(Ring *ring);
void ring_stop(Ring *ring);

#endif
