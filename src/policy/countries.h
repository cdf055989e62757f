/* The country of an address, from a MaxMind DB file. Any thread may look up. */
#ifndef RATION_POLICY_COUNTRIES_H
#define RATION_POLICY_COUNTRIES_H

#include "policy/address.h"
#include "util/yaml/document.h"

typedef struct rn_countries rn_countries;

/* Loads the file that a scalar names. NULL after a mistake. */
rn_countries *rn_countries_load(const rn_node *name, rn_mistakes *mistakes);
void rn_countries_free(void *countries);

/* A code such as "EE" that lasts as long as `countries`, or an empty text. It allocates nothing. */
ration_text rn_country_of(const rn_countries *countries, const rn_address *address);

#endif
