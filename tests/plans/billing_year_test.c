/* Fourteen months of customers who change plans and billing days, retry, and see their server
 * crash. A ledger that knows only GLib's dates says what each answer, total and event must be. */
#include "plans/fixture.h"
#include "support/random.h"

#include <inttypes.h>

#define POLICY                                                                                     \
    "remember_for: 2d\n"                                                                           \
    "rules:\n"                                                                                     \
    "- {name: monthly, key: [account], algorithm: fixed_window, limit: 100/month, durable: "       \
    "true,\n"                                                                                      \
    "   anchor: renews, limit_from: quota, history: 15, notify_at: [80%, 100%],\n"                 \
    "   tiers: [{match: {plan: pro}, limit: 200/month, soft: true}]}\n"

enum {
    DAYS = 425,
    MOST_ROWS = 64
};

typedef struct row {
    int64_t start_us, end_us;
    uint64_t used;
    unsigned due; /* a bit for each share that was reached */
    char *ids[2];
} row;

typedef struct customer {
    int64_t anchor_us;
    bool is_pro;
    unsigned quota; /* 0 for none */
    row rows[MOST_ROWS];
    size_t row_count;
} customer;

static customer *customers;
static uint64_t seed;
static struct {
    unsigned denials, retries, overage;
} seen;

/* GLib ends a month that lacks the day on its last. */
static int64_t months_after(int64_t anchor_us, int months)
{
    g_autoptr(GDateTime) anchor = g_date_time_new_from_unix_utc(anchor_us / SECOND_US);
    g_autoptr(GDateTime) later = g_date_time_add_months(anchor, months);
    return g_date_time_to_unix(later) * SECOND_US;
}

static row *present_row(customer *who, int64_t now_us)
{
    if (who->row_count && now_us < who->rows[who->row_count - 1].end_us)
        return &who->rows[who->row_count - 1];
    int months = 0;
    while (months_after(who->anchor_us, months + 1) <= now_us)
        months++;
    who->rows[who->row_count] = (row){months_after(who->anchor_us, months),
                                      .end_us = months_after(who->anchor_us, months + 1)};
    return &who->rows[who->row_count];
}

static void describe(const customer *who, char *pairs, size_t size)
{
    char quota[16] = "";
    if (who->quota)
        g_snprintf(quota, sizeof quota, "%u", who->quota);
    g_snprintf(pairs, size, "account=%td plan=%s quota=%s renews=%" PRId64, who - customers,
               who->is_pro ? "pro" : "free", quota, who->anchor_us / SECOND_US);
}

/* An upgrade restarts the subscription, and a downgrade or a new quota does not. */
static void change_plan(customer *who, int64_t now_us)
{
    who->is_pro = !who->is_pro;
    who->quota = one_in(&seed, 4) ? 50 + (unsigned)random_up_to(&seed, 200) : 0;
    if (!who->is_pro)
        return;
    who->anchor_us = now_us;
    if (who->row_count)
        who->rows[who->row_count - 1].end_us = MIN(who->rows[who->row_count - 1].end_us, now_us);
}

static void make_request(customer *who, const char *key, bool crashes)
{
    int64_t now_us = now_ns / 1000;
    if (one_in(&seed, 12))
        change_plan(who, now_us);
    char pairs[128];
    describe(who, pairs, sizeof pairs);
    uint64_t cost = 1 + random_up_to(&seed, 89);
    uint64_t limit = who->quota ? who->quota : who->is_pro ? 200 : 100;
    row *present = present_row(who, now_us);
    bool fits = who->is_pro || present->used + cost <= limit;
    assert_int_equal(ask_for(RATION_CHECK, pairs, cost, key)->allowed, fits);
    present->used += fits ? cost : 0;
    who->row_count += fits && present == &who->rows[who->row_count];
    present->due |= (present->used * 5 >= limit * 4) | (present->used >= limit) << 1;
    seen.denials += !fits;
    seen.overage += fits && present->used > limit;
    if (crashes)
        crash();
    if (crashes || one_in(&seed, 5)) {
        assert_int_equal(ask_for(RATION_CHECK, pairs, cost, key)->repeated, fits);
        seen.retries++;
    }
    assert_int_equal(ration_decision_rule(decision, 0)->used, present->used);
}

static customer *customer_of(const ration_attribute *attributes)
{
    return &customers[g_ascii_strtoull(attributes[0].value.data, NULL, 10)];
}

static void take_events(bool confirms_all)
{
    ration_event *event;
    while (ration_engine_take_event(engine, 0, &event, NULL) == RATION_OK && event) {
        customer *who = customer_of(event->attributes);
        row *found = who->rows;
        while (found->start_us != event->period.start_us)
            assert_true(++found < who->rows + who->row_count);
        char **id = &found->ids[event->share_ppm == 1000000];
        if (*id)
            assert_string_equal(*id, event->id);
        else
            *id = g_strdup(event->id);
        if (confirms_all || !one_in(&seed, 10))
            assert_int_equal(ration_engine_confirm_event(engine, event, NULL), RATION_OK);
        ration_event_free(event);
    }
}

static void audit(const ration_key_usage *key, GHashTable *ids)
{
    customer *who = customer_of(key->attributes);
    assert_int_equal(key->period_count, who->row_count);
    for (size_t i = 0; i < who->row_count; i++) {
        const row *expected = &who->rows[i];
        assert_int_equal(key->periods[i].start_us, expected->start_us);
        assert_int_equal(key->periods[i].end_us, expected->end_us);
        assert_int_equal(key->periods[i].used, expected->used);
        for (unsigned share = 0; share < 2; share++) {
            assert_int_equal(expected->ids[share] != NULL, expected->due >> share & 1);
            assert_true(!expected->ids[share] || g_hash_table_add(ids, expected->ids[share]));
        }
    }
}

static void play(home where, unsigned customer_count)
{
    seed = 1;
    memset(&seen, 0, sizeof seen);
    customers = g_new0(customer, customer_count);
    for (unsigned i = 0; i < customer_count; i++)
        customers[i].anchor_us =
            time_of("2026-10-31") - (i % 2 ? i % 3 : i % 31) * DAY_US + i * SECOND_US;
    go_to("2027-01-01");
    begin(where, POLICY);
    unsigned each_day = customer_count / 16;
    for (unsigned number = 0; number < DAYS * each_day; number++) {
        /* A day's requests come together, at another time each day. */
        int64_t day = number / each_day;
        now_ns = time_of("2027-01-01") * 1000 +
                 (day * 86400 + day * 7919 % 86000 + number % each_day) * RATION_SECOND;
        char key[16];
        g_snprintf(key, sizeof key, "%u", number);
        make_request(&customers[random_up_to(&seed, customer_count - 1)], key,
                     number % (30 * each_day) == 77);
        if (number % each_day == 0) {
            ration_engine_tidy(engine);
            take_events(false);
        }
    }
    crash();
    take_events(true);

    g_autoptr(GHashTable) ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    unsigned listed = 0;
    ration_usage_query query = {.rule = "monthly"};
    ration_usage_page *page = NULL;
    do {
        ration_usage_page *before = page;
        assert_int_equal(ration_engine_list_usage(engine, &query, &page, NULL), RATION_OK);
        ration_usage_page_free(before);
        for (size_t i = 0; i < page->count; i++, listed++)
            audit(&page->keys[i], ids);
    } while ((query.cursor = page->next));
    ration_usage_page_free(page);
    assert_int_equal(listed, customer_count);
    assert_true(seen.denials > customer_count && seen.retries > customer_count &&
                seen.overage > customer_count / 4 && g_hash_table_size(ids) > customer_count);
    g_free(customers);
    end();
}

TEST(a_thousand_customers_with_a_state_file)
{
    play(STATE_FILE, 1000);
}

TEST(fewer_in_memory_and_on_redis)
{
    play(MEMORY, 200);
    play(REDIS, 96);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thousand_customers_with_a_state_file),
        cmocka_unit_test(fewer_in_memory_and_on_redis),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
