/* Collects what is wrong with the files that are being read, to report all of it at once. */
#ifndef RATION_UTIL_YAML_MISTAKES_H
#define RATION_UTIL_YAML_MISTAKES_H

#include "util/text/text.h"
#include "util/yaml/sources.h"

/* Past this many, mistakes are only counted. */
#define RN_MAX_MISTAKES 1000

typedef struct rn_place {
    const char *file;
    uint32_t line;   /* from 1; 0 stands for the file as a whole */
    uint32_t column; /* from 1, in characters */
} rn_place;

typedef struct rn_mistakes rn_mistakes;

rn_mistakes *rn_mistakes_new(void);
void rn_mistakes_free(rn_mistakes *mistakes);

/* The files that have been read, or tried, with these mistakes. */
rn_sources *rn_mistakes_sources(const rn_mistakes *mistakes);

/* Say what is wrong and what would be right. Pass the user's text through rn_quote. */
void rn_mistake(rn_mistakes *mistakes, rn_place place, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Records and frees `problem`, as a parser of quantity.h returns it. True if it was NULL. */
bool rn_mistake_if(rn_mistakes *mistakes, rn_place place, char *problem);

/* `word` is no known `what`, such as "field". Suggests the nearest of the NULL-terminated
 * `known`, or lists them all. */
void rn_mistake_unknown(rn_mistakes *mistakes, rn_place place, const char *what, ration_text word,
                        const char *const *known);

/* The same for a field that may be a lookup's key, which is quoted only if it is a near miss. */
void rn_mistake_stray(rn_mistakes *mistakes, rn_place place, ration_text word,
                      const char *const *known);

/* Grows with each mistake that is recorded, so comparing two readings tells if a step failed. */
size_t rn_mistakes_count(const rn_mistakes *mistakes);

/* A line "file:line:column: what\n" for each distinct mistake, in file order, for the caller to
 * free(). NULL if there is none. */
char *rn_mistakes_text(rn_mistakes *mistakes);

#endif
