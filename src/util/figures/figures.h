/* Numbers as people read them. Returned by value, so that `.text` can go straight to a printf. */
#ifndef RATION_UTIL_FIGURES_FIGURES_H
#define RATION_UTIL_FIGURES_FIGURES_H

#include <stdint.h>

typedef struct figure {
    char text[64];
} figure;

figure figure_count(uint64_t count);                /* "4,775" */
figure figure_of(uint64_t count, const char *noun); /* "1 client", "881 clients" */
figure figure_span(int64_t length_s);               /* "16 h 52 min" */

/* "7.5%". It rounds neither a few to none nor most to all. */
figure figure_share(uint64_t part, uint64_t whole);

#endif
