/* cmocka, with the headers that it needs first. */
#ifndef RATION_TESTS_TEST_H
#define RATION_TESTS_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* For tests that decide on one thread alone, where ThreadSanitizer has nothing to find and would
 * take minutes. Every other build runs them. */
static inline void leave_to_other_builds(const char *pattern __attribute__((unused)))
{
#ifdef __SANITIZE_THREAD__
    cmocka_set_skip_filter(pattern);
#endif
}

#endif
