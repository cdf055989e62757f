/* `on_store_error`: what a rule answers when Redis does not. */
#ifndef RATION_ENGINE_FALLBACK_H
#define RATION_ENGINE_FALLBACK_H

#include "engine/decision.h"

/* Denies for reason `store`, which a failed state file does too. */
void rn_fallback_deny(rn_claim *claim);

/* Gives the part its answer, or hands it to the memory store as RN_FROM_FALLBACK. */
void rn_fallback_begin(const rn_decision *decision, rn_part *part);

/* After the memory store has answered such a part. */
void rn_fallback_end(const rn_decision *decision, rn_part *part);

/* After Redis has answered: a reset or release also reaches what an earlier fallback counted. */
void rn_fallback_clear(const rn_decision *decision, rn_part *part);

#endif
