/* The names of Ration's keys in Redis, after the prefix. docs/redis-format.md describes them. */
#ifndef RATION_STORE_REDIS_SCRIPT_KEYS_H
#define RATION_STORE_REDIS_SCRIPT_KEYS_H

#include "store/redis/script/script.h"

#define RN_FORMAT_VERSION "1"
#define RN_NODES_TAG "nodes"
#define RN_NODES_NAME RN_FORMAT_VERSION ":{" RN_NODES_TAG "}"
#define RN_NEWER_NODES_NAME "2:{" RN_NODES_TAG "}" /* of the next format; only looked for */

enum {
    RN_DIGEST_TEXT_SIZE = 22,
    RN_RULE_TEXT_SIZE = 11,
    RN_KEY_NAME_SIZE = sizeof RN_FORMAT_VERSION ":{}" - 1 + RN_DIGEST_TEXT_SIZE + RN_RULE_TEXT_SIZE
};

typedef struct rn_key_id {
    rn_digest digest;
    uint64_t rule_id;
} rn_key_id;

/* The Cluster slot of the keys that have this text between their braces. */
unsigned rn_tag_slot(const char *tag);

typedef struct rn_epoch_name {
    char text[sizeof RN_FORMAT_VERSION ":{000000}epoch"];
} rn_epoch_name;

/* Its tag is the first number of six octal digits that lies in the slot. */
rn_epoch_name rn_epoch_name_of(unsigned slot);

/* Appends the name of the key that lists a rule's ledgers in one slot, or those that are due. */
void rn_append_index_name(GString *out, unsigned slot, uint64_t ledger_id, bool is_of_due);

/* Appends RN_KEY_NAME_SIZE bytes. */
void rn_append_key_name(GString *out, const rn_key_id *key);

#endif
