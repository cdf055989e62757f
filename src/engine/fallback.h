/* `on_store_error`: what a claim answers when its store fails it. */
#ifndef RATION_ENGINE_FALLBACK_H
#define RATION_ENGINE_FALLBACK_H

#include "engine/decision.h"

/* Gives the item its answer, or opens it again for the local store, under this node's share. */
void rn_fallback_begin(const rn_decision *decision, rn_item *item);

/* After the local store has answered for such a share. */
void rn_fallback_end(const rn_decision *decision, rn_item *item);

/* After the shared store has answered: a reset or release also reaches what a share counted. */
void rn_fallback_clear(const rn_decision *decision, const rn_item *item);

#endif
