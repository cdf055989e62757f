/* What stores are named by and give back. The input's first byte says what the rest is: a Redis URL
 * (u), the script's reply (r), a stored override (o), a ticket's bytes (t), or the records of a
 * state file for the algorithm with that digit. */
#include "engine/overrides/override.h"
#include "fuzz/chance.h"
#include "fuzz/fuzz.h"
#include "store/journal/restore.h"
#include "store/redis/client/url.h"
#include "store/redis/script/script.h"
#include "support/virtual_clock.h"
#include "util/quantity/quantity.h"

#define NOW_US 1000

/* ---- Redis URLs ---- */

/* The linker's --wrap sends fopen here. A password file is never read from the machine. */
static bool is_parsing_url;
__typeof__(fopen) real_fopen __asm__("__real_fopen"), confined_fopen __asm__("__wrap_fopen");

FILE *confined_fopen(const char *path, const char *mode)
{
    /* Its contents are its own name, so the input chooses them. */
    return is_parsing_url ? fmemopen((char *)path, strlen(path), "r") : real_fopen(path, mode);
}

static rn_redis_url *parse_url(const char *text)
{
    g_autofree char *error;
    is_parsing_url = true;
    rn_redis_url *url = rn_redis_url_parse(text, &error);
    is_parsing_url = false;
    require(!url != !error);
    return url;
}

/* The first address and the password, written out again, read the same. */
static void check_url(ration_text input)
{
    g_autofree char *text = g_strndup(input.data, input.size);
    rn_redis_url *url = parse_url(text);
    if (!url)
        return;
    require(url->address_count > 0 && (url->master || url->address_count == 1));
    const rn_redis_address *address = url->addresses;
    g_autofree char *place = address->port ? rn_redis_address_text(address)
                                           : g_uri_escape_string(address->host, "/", false);
    const char *password = url->login.password ? url->login.password : "";
    g_autofree char *escaped = g_uri_escape_string(password, NULL, false);
    g_autofree char *printed = g_strdup_printf(
        "%s://u:%s@%s?db=%u", address->port ? "redis" : "unix", escaped, place, url->database);
    rn_redis_url *again = parse_url(printed);
    require(again && again->database == url->database);
    require(strcmp(again->login.password, password) == 0);
    require(strcmp(again->addresses->host, address->host) == 0);
    require(again->addresses->port == address->port);
    rn_redis_url_free(again);
    rn_redis_url_free(url);
}

/* ---- The script's replies, and stored overrides ---- */

static const rn_limit limit = {.count = 3,
                               .burst = 3,
                               .period = RN_SECOND_US,
                               .longest_wait = RN_LONGEST_WAIT_US,
                               .hold_for = RN_SECOND_US};

static void check_reply_to(ration_text reply, rn_script_claim *claims, size_t count)
{
    rn_script_job job = {.now = -1,
                         .claims = (rn_script_claim *[]){&claims[0], &claims[count - 1]},
                         .claim_count = count};
    if (rn_script_read(reply, (rn_script_job *[]){&job}, 1))
        return;
    for (const rn_script_claim *claim = claims; claim < claims + count; claim++) {
        const rn_outcome *outcome = &claim->outcome;
        require(outcome->retry_after >= RATION_NEVER && outcome->reset_after >= 0);
        require(outcome->delay >= 0 && outcome->remaining <= INT64_MAX);
    }
}

/* As the reply to each claim alone, and with the next. All but a log can be answered by a record.
 */
static void check_reply(ration_text reply)
{
    rn_script_claim claims[] = {{.limit = &limit, .cost = 1, .algorithm = RATION_FIXED_WINDOW},
                                {.limit = &limit, .cost = 1, .algorithm = RATION_SLIDING_WINDOW},
                                {.limit = &limit, .cost = 1, .algorithm = RATION_LEAKY_BUCKET},
                                {.limit = &limit, .cost = 1, .algorithm = RATION_SLIDING_LOG}};
    for (size_t i = 0; i + 1 < G_N_ELEMENTS(claims); i++) {
        check_reply_to(reply, &claims[i], 1);
        check_reply_to(reply, &claims[i], 2);
    }
}

static void check_override(ration_text input)
{
    g_autofree char *text = g_strndup(input.data, input.size);
    g_autofree rn_override *read = rn_override_read(text);
    if (!read)
        return;
    g_autofree char *written = rn_override_write(read);
    g_autofree rn_override *again = rn_override_read(written);
    require(again && !strchr(written, '\n'));
    require(memcmp(&again->id, &read->id, sizeof read->id) == 0 && again->size == read->size);
    require(again->effect.kind == read->effect.kind && again->effect.count == read->effect.count);
    require(again->effect.expires_us == read->effect.expires_us);
    require(memcmp(again->texts, read->texts, read->size - sizeof *read) == 0);
}

/* ---- Tickets ---- */

/* The input is laid over a real ticket by XOR, and may lengthen it with the ticket's own parts. */
static char *forged(const char *ticket, ration_text changes, bool *keeps_hold)
{
    enum {
        ENCODING = sodium_base64_VARIANT_URLSAFE_NO_PADDING,
        HOLD_SIZE = sizeof(rn_hold_id)
    };
    uint8_t bytes[512];
    size_t size;
    require(sodium_base642bin(bytes, sizeof bytes, ticket, strlen(ticket), NULL, &size, NULL,
                              ENCODING) == 0);
    for (size_t real_size = size; size < MIN(changes.size, sizeof bytes); size++)
        bytes[size] = bytes[size - real_size + HOLD_SIZE];
    *keeps_hold = true;
    for (size_t i = 0; i < MIN(changes.size, size); i++) {
        bytes[i] ^= (uint8_t)changes.data[i];
        *keeps_hold &= i >= HOLD_SIZE || !changes.data[i];
    }
    size_t room = sodium_base64_encoded_len(size, ENCODING);
    char *text = g_malloc(room);
    sodium_bin2base64(text, room, bytes, size, ENCODING);
    return text;
}

static void check_ticket(ration_text changes)
{
    static const char yaml[] = "rules: [{name: a, algorithm: concurrency, limit: 1}, {name: b, "
                               "algorithm: concurrency, limit: 2, tiers: [{match: {x: y}, limit: "
                               "unlimited}]}]";
    static ration_policy *policy;
    if (!policy)
        ration_policy_parse(yaml, strlen(yaml), NULL, &policy, NULL);
    virtual_ns now_ns = 0;
    ration_engine *engine;
    ration_engine_options options = {.clock = virtual_clock(&now_ns)};
    require(ration_engine_new(policy, &options, &engine, NULL) == RATION_OK);
    ration_decision *decision = ration_decision_new(engine);
    ration_engine_decide(engine, &(ration_request){0}, decision);
    bool keeps_hold;
    g_autofree char *ticket = forged(decision->ticket, changes, &keeps_hold);
    ration_request release = {.op = RATION_RELEASE, .ticket = ration_text_of(ticket)};
    bool is_released = ration_engine_decide(engine, &release, decision) == RATION_OK;
    require(ration_engine_decide(engine, &(ration_request){0}, decision) == RATION_OK);
    require(!decision->allowed || (is_released && keeps_hold));
    ration_decision_free(decision);
    ration_engine_free(engine);
}

/* ---- Records of the state file ---- */

/* The table's records after it has restored these, or NULL if it refused them. */
static GByteArray *restored(const rn_algorithm *algorithm, const void *records, size_t size)
{
    rn_memory *store;
    chance_restart();
    require(rn_memory_new(0, &store) == RATION_OK);
    rn_table *table = rn_memory_add_table(store, algorithm);
    GByteArray *out = NULL;
    if (rn_restore(table, records, size, NOW_US) == RATION_OK) {
        out = g_byte_array_sized_new(1);
        uint64_t from = 0;
        while ((from = rn_record_segment(table, from, NOW_US, out)))
            continue;
    }
    rn_memory_remove_table(table);
    rn_memory_free(store);
    return out;
}

/* Keys may come in another order, so the bytes are compared by their sum. */
static void check_records(const rn_algorithm *algorithm, ration_text records)
{
    g_autoptr(GByteArray) first = restored(algorithm, records.data, records.size);
    if (!first)
        return;
    g_autoptr(GByteArray) second = restored(algorithm, first->data, first->len);
    require(second);
    /* A log's entries may be out of order, as no writer has them. */
    if (algorithm == rn_algorithm_of(RATION_SLIDING_LOG))
        return;
    require(second->len == first->len);
    int64_t difference = 0;
    for (guint i = 0; i < first->len; i++)
        difference += (first->data[i] - second->data[i]) * (int64_t)(1 + i % sizeof(uint64_t));
    require(difference == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ration_text input = {(const char *)data, size};
    uint8_t kind = take_byte(&input);
    chance_restart();
    if (kind == 'u')
        check_url(input);
    else if (kind == 'r')
        check_reply(input);
    else if (kind == 'o')
        check_override(input);
    else if (kind == 't')
        check_ticket(input);
    else if (kind >= '0' && kind <= '0' + RATION_CONCURRENCY)
        check_records(rn_algorithm_of(kind - '0'), input);
    return 0;
}
