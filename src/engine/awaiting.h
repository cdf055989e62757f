/* What a rule answers while the tables that it needs have never loaded. */
#ifndef RATION_ENGINE_AWAITING_H
#define RATION_ENGINE_AWAITING_H

struct rn_decision;
struct rn_item;

/* For a rule's item that has just been added. It may fail the decision. */
void rn_answer_without_tables(struct rn_decision *decision, struct rn_item *item);

#endif
