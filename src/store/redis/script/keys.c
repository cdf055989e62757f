#include "store/redis/script/keys.h"

#include <pthread.h>
#include <sodium/utils.h>

#define ENCODING sodium_base64_VARIANT_URLSAFE_NO_PADDING

enum {
    SLOT_COUNT = 16384,
    CRC_POLYNOMIAL = 0x1021
};

/* Redis Cluster takes the CRC-16/XMODEM of what stands between a key's braces. */
unsigned rn_tag_slot(const char *tag)
{
    uint16_t crc = 0;
    for (; *tag; tag++) {
        crc ^= (uint16_t)((unsigned char)*tag << 8);
        for (int bit = 0; bit < 8; bit++)
            crc = (uint16_t)(crc << 1 ^ (crc >> 15) * CRC_POLYNOMIAL);
    }
    return crc % SLOT_COUNT;
}

unsigned rn_digest_slot(const rn_digest *digest)
{
    char tag[RN_DIGEST_TEXT_SIZE + 1];
    return rn_tag_slot(
        sodium_bin2base64(tag, sizeof tag, digest->bytes, sizeof digest->bytes, ENCODING));
}

unsigned rn_heartbeat_slot(void)
{
    return rn_tag_slot(RN_NODES_TAG);
}

static void append_base64(GString *out, const void *bytes, size_t size)
{
    char text[RN_DIGEST_TEXT_SIZE + 1];
    g_string_append(out, sodium_bin2base64(text, sodium_base64_ENCODED_LEN(size, ENCODING), bytes,
                                           size, ENCODING));
}

void rn_append_key_name(GString *out, const rn_key_id *key)
{
    uint64_t rule_id = GUINT64_TO_LE(key->rule_id);
    g_string_append(out, RN_FORMAT_VERSION ":{");
    append_base64(out, key->digest.bytes, sizeof key->digest.bytes);
    g_string_append_c(out, '}');
    append_base64(out, &rule_id, sizeof rule_id);
}

enum {
    TAG_DIGITS = 6
};

static void write_tag(char *digits, uint32_t number)
{
    for (int place = TAG_DIGITS - 1; place >= 0; place--, number /= 8)
        digits[place] = (char)('0' + number % 8);
}

static uint32_t tags[SLOT_COUNT];

static void find_tags(void)
{
    char tag[TAG_DIGITS + 1] = "";
    for (uint32_t number = 1, found = 0; found < SLOT_COUNT; number++) {
        write_tag(tag, number);
        uint32_t *first = &tags[rn_tag_slot(tag)];
        found += *first == 0;
        *first = *first ? *first : number;
    }
}

rn_epoch_name rn_epoch_name_of(unsigned slot)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_tags);
    rn_epoch_name name = {RN_FORMAT_VERSION ":{000000}epoch"};
    write_tag(strchr(name.text, '{') + 1, tags[slot]);
    return name;
}

void rn_append_index_name(GString *out, unsigned slot, uint64_t ledger_id, bool is_of_due)
{
    rn_epoch_name name = rn_epoch_name_of(slot);
    g_string_append_len(out, name.text, (gssize)(strlen(name.text) - strlen("epoch")));
    ledger_id = GUINT64_TO_LE(ledger_id);
    append_base64(out, &ledger_id, sizeof ledger_id);
    g_string_append(out, is_of_due ? ":due" : ":keys");
}
