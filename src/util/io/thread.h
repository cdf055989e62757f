/* The engine's own threads. */
#ifndef RATION_UTIL_IO_THREAD_H
#define RATION_UTIL_IO_THREAD_H

#include <pthread.h>

/* pthread_create, for a thread that takes no signal: the host program's handlers do not know it,
 * and its write to a closed socket must not end that program. Returns 0 or an errno. */
int rn_thread_start(pthread_t *thread, void *(*run)(void *context), void *context);

#endif
