/* `on_store_error`: what a claim answers when its store has failed it, and could not stand in. */
#ifndef RATION_ENGINE_FALLBACK_H
#define RATION_ENGINE_FALLBACK_H

#include "engine/decision.h"

/* For an item whose answer has a failure. */
void rn_fall_back(const rn_decision *decision, rn_item *item);

#endif
