/* The machine on which the engines run unchanged: one clock, and one thread at a time.
 *
 * The clock is that of the C library, so timeouts, back-offs and heartbeats follow it, and Redis
 * reads it too. It moves only when nothing can run. A thread runs until it waits, and the main
 * thread turns all event loops whenever it waits itself. So neither load nor luck has any part in
 * what happens. */
#ifndef RATION_TESTS_SIMULATION_MACHINE_H
#define RATION_TESTS_SIMULATION_MACHINE_H

#include <stdbool.h>
#include <stdint.h>

#define MS_US INT64_C(1000)

/* Starts Redis too. `serve` does what the network can without waiting, and says if it did any. */
void machine_start(bool (*serve)(void));
void machine_stop(void);

/* While no engine exists. The seed is that of all the engines' random numbers. */
void machine_reset(int64_t now_us, uint64_t seed);

int64_t machine_now_us(void);
void machine_run_for(int64_t length_us);

#endif
