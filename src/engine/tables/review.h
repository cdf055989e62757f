/* Moves rows to where the policy would have put them: under their normalised keys, and under
 * digests if those are secret. They may have been written before the policy read the table, or
 * by a node with another policy. For the holder of the replica's turn. */
#ifndef RATION_ENGINE_TABLES_REVIEW_H
#define RATION_ENGINE_TABLES_REVIEW_H

#include "engine/tables/catalog.h"

bool rn_review_is_due(rn_catalog *catalog);

/* Does a bounded share of it. False when it is done, or the store has failed. It is then still due,
 * and the log has been told. */
bool rn_review_some(rn_catalog *catalog);

#endif
