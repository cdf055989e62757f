#include "engine/overrides/override.h"

#include "util/quantity/quantity.h"
#include "util/refcount.h"

#include <sodium/utils.h>

/* A GVariant: id, kind, count, burst, period, created, expires, rule, key, limit and note. */
#define STORED_TYPE "(ssttxxxssss)"

const char *const rn_override_kind_names[] = {"limit", "exempt", "ban", NULL};

uint64_t rn_override_scope(const rn_rule *rule)
{
    g_autofree char *key = g_strjoinv(" ", rule->key_names);
    g_autofree char *identity = g_strconcat(rule->name, " ", key, NULL);
    uint64_t scope;
    memcpy(&scope, rn_digest_of(ration_text_of(identity)).bytes, sizeof scope);
    return scope;
}

/* These return NULL, or a mistake. */

static char *read_burst(const rn_rule *rule, const char *text, rn_override *override)
{
    if (!rn_is_bucket(rule->algorithm))
        return g_strdup_printf("a burst does not go with %s; leave it out",
                               ration_algorithm_name(rule->algorithm));
    char *mistake = rn_parse_count(ration_text_of(text), &override->burst);
    if (!mistake && (override->burst == 0 || override->count == 0))
        return g_strdup("a burst must be above 0, and needs a limit above 0");
    return mistake;
}

static char *read_limit(const rn_rule *rule, const rn_override_terms *terms, rn_override *override)
{
    if (terms->kind != RN_OVERRIDE_LIMIT)
        return terms->limit || terms->burst
                   ? g_strdup("give one of a limit, an exemption and a ban, not two")
                   : NULL;
    if (!terms->limit)
        return g_strdup("give a limit, an exemption or a ban");
    rn_rate rate;
    char *mistake = rn_parse_limit(ration_text_of(terms->limit), rule->algorithm, &rate);
    if (mistake)
        return mistake;
    if (rate.count > 0 &&
        (rate.period_us != rule->period_us || rate.calendar_unit != rule->calendar_unit)) {
        g_autofree char *period = rn_period_text(rule);
        return g_strdup_printf("%s has another period than the rule, whose counter it shares; "
                               "write it as N/%s",
                               rn_quote(ration_text_of(terms->limit)).text, period);
    }
    override->kind = rate.unlimited ? RN_OVERRIDE_EXEMPT : RN_OVERRIDE_LIMIT;
    override->count = rate.count;
    override->period = rn_period_identity(rule);
    return terms->burst ? read_burst(rule, terms->burst, override) : NULL;
}

static char *read_expiry(const char *duration, rn_override *override)
{
    int64_t duration_us = 0;
    char *mistake = duration ? rn_parse_duration(ration_text_of(duration), &duration_us) : NULL;
    if (!mistake && duration_us == 0)
        return g_strdup("an override needs a time after which it expires, like 1h or 30d");
    override->expires_us = override->created_us + duration_us;
    return mistake;
}

static char *check_note(const char *note)
{
    if (note && (strlen(note) > RN_LONGEST_NOTE || !g_utf8_validate(note, -1, NULL)))
        return g_strdup_printf("a note must be UTF-8 of at most %d bytes", RN_LONGEST_NOTE);
    return NULL;
}

rn_override *rn_override_new(const rn_rule *rule, rn_digest key, const char *key_text,
                             const rn_override_terms *terms, int64_t now_us, char **error)
{
    rn_override made = {
        .id = {rn_override_scope(rule), key}, .kind = terms->kind, .created_us = now_us};
    if ((*error = read_limit(rule, terms, &made)) ||
        (*error = read_expiry(terms->duration, &made)) || (*error = check_note(terms->note)))
        return NULL;
    made.rule = g_strdup(rule->name);
    made.key = g_utf8_make_valid(key_text, -1);
    made.limit =
        made.kind == RN_OVERRIDE_LIMIT
            ? rn_limit_text(rule,
                            &(rn_tier){.limit = {.count = made.count, .period = rule->period_us}})
            : g_strdup("");
    made.note = g_strdup(terms->note ? terms->note : "");
    return g_atomic_rc_box_dup(sizeof made, &made);
}

rn_override *rn_override_hold(rn_override *override)
{
    return g_atomic_rc_box_acquire(override);
}

static void free_texts(void *data)
{
    RN_BEFORE_FREE(data);
    rn_override *override = data;
    g_free(override->rule);
    g_free(override->key);
    g_free(override->limit);
    g_free(override->note);
    g_free(override->stored);
}

void rn_override_release(void *override)
{
    if (!override)
        return;
    RN_BEFORE_RELEASE(override);
    g_atomic_rc_box_release_full(override, free_texts);
}

bool rn_override_applies(const rn_override *override, const rn_rule *rule, int64_t now_us)
{
    return now_us < override->expires_us &&
           (override->kind != RN_OVERRIDE_LIMIT || override->period == rn_period_identity(rule));
}

uint64_t rn_override_burst(const rn_override *override, const rn_tier *tier)
{
    const rn_limit *usual = &tier->limit;
    if (override->burst)
        return override->burst;
    if (tier->unlimited)
        return override->count;
    if (override->count == usual->count)
        return usual->burst;
    return override->count > usual->count ? MAX(override->count, usual->burst)
                                          : MIN(override->count, usual->burst);
}

rn_override_id_text rn_override_id_write(const rn_override_id *id)
{
    rn_override_id_text written;
    sodium_bin2hex(written.text, sizeof written.text, (const unsigned char *)id, sizeof *id);
    return written;
}

bool rn_override_id_read(ration_text text, rn_override_id *id)
{
    return text.size == 2 * sizeof *id && sodium_hex2bin((unsigned char *)id, sizeof *id, text.data,
                                                         text.size, NULL, NULL, NULL) == 0;
}

char *rn_override_write(const rn_override *override)
{
    g_autoptr(GVariant) stored = g_variant_ref_sink(
        g_variant_new(STORED_TYPE, rn_override_id_write(&override->id).text,
                      rn_override_kind_names[override->kind], override->count, override->burst,
                      override->period, override->created_us, override->expires_us, override->rule,
                      override->key, override->limit, override->note));
    return g_variant_print(stored, FALSE);
}

static bool read_kind(const char *name, rn_override_kind *kind)
{
    for (*kind = 0; rn_override_kind_names[*kind]; ++*kind) {
        if (strcmp(name, rn_override_kind_names[*kind]) == 0)
            return true;
    }
    return false;
}

static bool has_sound_figures(const rn_override *override)
{
    return override->count <= RATION_MAX_COUNT && override->burst <= RATION_MAX_COUNT &&
           (override->count > 0 || override->burst == 0) && override->created_us >= 0 &&
           override->expires_us > override->created_us &&
           override->expires_us - override->created_us <= RN_LONGEST_WAIT_US;
}

rn_override *rn_override_read(const char *text)
{
    g_autoptr(GVariant) stored =
        g_utf8_validate(text, -1, NULL)
            ? g_variant_parse(G_VARIANT_TYPE(STORED_TYPE), text, NULL, NULL, NULL)
            : NULL;
    if (!stored)
        return NULL;
    g_autofree char *id = NULL;
    g_autofree char *kind = NULL;
    rn_override *read = g_atomic_rc_box_new0(rn_override);
    g_variant_get(stored, STORED_TYPE, &id, &kind, &read->count, &read->burst, &read->period,
                  &read->created_us, &read->expires_us, &read->rule, &read->key, &read->limit,
                  &read->note);
    read->stored = g_strdup(text);
    if (rn_override_id_read(ration_text_of(id), &read->id) && read_kind(kind, &read->kind) &&
        has_sound_figures(read))
        return read;
    rn_override_release(read);
    return NULL;
}
