/* GLib orders the last release of a counted object after all the others, but in its own code, which
 * ThreadSanitizer cannot see. These tell it, and are nothing in any other build. */
#ifndef RATION_UTIL_REFCOUNT_H
#define RATION_UTIL_REFCOUNT_H

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define RN_BEFORE_RELEASE(object) __tsan_release(object)
#define RN_BEFORE_FREE(object) __tsan_acquire(object)
#else
#define RN_BEFORE_RELEASE(object) ((void)(object))
#define RN_BEFORE_FREE(object) ((void)(object))
#endif

#endif
