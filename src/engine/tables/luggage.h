/* The tables in a snapshot, as texts under ids. For the owning thread, while the replica is not
 * running. This is a stored format: see luggage.c. */
#ifndef RATION_ENGINE_TABLES_LUGGAGE_H
#define RATION_ENGINE_TABLES_LUGGAGE_H

#include "engine/tables/catalog.h"

/* The texts are valid UTF-8, and last for the call. */
typedef void rn_luggage_fn(void *context, const char *id, const char *text);
void rn_tables_pack(rn_catalog *catalog, rn_luggage_fn *add, void *context);

/* Takes them in the same order, into a catalog that is attached. False if one is damaged. */
bool rn_tables_unpack(rn_catalog *catalog, const char *id, const char *text);

#endif
