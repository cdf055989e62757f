/* GLib orders the last release of a counted block after all the others, but in its own code, which
 * ThreadSanitizer cannot see. These tell it, and are nothing in any other build. */
#ifndef RATION_UTIL_REFCOUNT_H
#define RATION_UTIL_REFCOUNT_H

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define RN_BEFORE_RELEASE(block) __tsan_release(block)
#define RN_BEFORE_FREE(block) __tsan_acquire(block)
#else
#define RN_BEFORE_RELEASE(block) ((void)(block))
#define RN_BEFORE_FREE(block) ((void)(block))
#endif

#endif
