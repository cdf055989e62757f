#include "util/text/dictionary.h"

/* Followed by the key, the value and a NUL. */
typedef struct __attribute__((packed, may_alias)) entry {
    uint32_t key_size, line;
    uint16_t value_size;
} entry;

struct rn_dictionary {
    GString *entries;
    size_t slot_count;
    uint32_t slots[]; /* open addressing: where an entry's key starts, or 0 */
};

rn_dictionary *rn_dictionary_new(size_t count)
{
    rn_text_hash_seed();
    size_t slot_count = count + count / 2 + 1;
    rn_dictionary *self = g_malloc0(sizeof *self + slot_count * sizeof *self->slots);
    self->entries = g_string_new(NULL);
    self->slot_count = slot_count;
    return self;
}

void rn_dictionary_free(void *dictionary)
{
    g_string_free(((rn_dictionary *)dictionary)->entries, TRUE);
    g_free(dictionary);
}

/* The key's slot, or the empty one that it would take. */
static size_t search(const rn_dictionary *self, ration_text key, rn_definition *found)
{
    size_t slot = (uint64_t)rn_text_hash(key) * self->slot_count >> 32;
    for (; self->slots[slot]; slot = slot + 1 < self->slot_count ? slot + 1 : 0) {
        const char *texts = self->entries->str + self->slots[slot];
        const entry *head = (const entry *)texts - 1;
        if (rn_text_equal((ration_text){texts, head->key_size}, key)) {
            *found = (rn_definition){{texts + key.size, head->value_size}, head->line};
            break;
        }
    }
    return slot;
}

bool rn_dictionary_find(const rn_dictionary *self, ration_text key, rn_definition *found)
{
    return self->slots[search(self, key, found)] != 0;
}

bool rn_dictionary_add(rn_dictionary *self, ration_text key, rn_definition added,
                       rn_definition *earlier)
{
    uint32_t *slot = &self->slots[search(self, key, earlier)];
    if (*slot)
        return false;
    entry head = {(uint32_t)key.size, added.line, (uint16_t)added.value.size};
    g_string_append_len(self->entries, (const char *)&head, sizeof head);
    *slot = (uint32_t)self->entries->len;
    g_string_append_len(self->entries, key.data, (gssize)key.size);
    g_string_append_len(self->entries, added.value.data, (gssize)added.value.size);
    g_string_append_len(self->entries, "", 1);
    return true;
}
