/* Floods of tenants, values and tickets stay within the memory cap and free nobody, and a ticket
 * that is not as it was given changes nothing. */
#include "engine/ticket.h"
#include "upstream/node.h"

#include <pthread.h>
#include <sodium/utils.h>

#define ENCODING sodium_base64_VARIANT_URLSAFE_NO_PADDING
#define CAP ((size_t)256 << 10)

/* Returns how many were denied for want of room. */
static size_t flood(node *self, const char *name, ration_op op)
{
    size_t refused = 0;
    for (int i = 0; i < 30000; i++) {
        g_autofree char *words = g_strdup_printf("%s=%d", name, i);
        const ration_decision *answer = node_ask(self, (ration_request){op, .cost = 1}, words);
        refused +=
            answer->reason == RATION_REASON_CAPACITY || answer->status == RATION_ERROR_MEMORY;
    }
    ration_usage usage;
    ration_engine_usage(self->engine, &usage);
    assert_in_range(usage.bytes, 0, CAP);
    return refused;
}

TEST(a_flood_of_tenants_frees_no_debt)
{
    node self = node_start(IN_MEMORY, "rules: [{name: r, limit: 1M/day, fair_by: t}]", CAP);
    assert_true(node_check(&self, 600000, "t=hog")->allowed);
    assert_true(node_check(&self, 1, "t=light")->allowed);
    assert_true(flood(&self, "t", RATION_CHECK) > 20000);
    assert_int_equal(node_check(&self, 1, "t=hog")->reason, RATION_REASON_LIMIT);
    assert_true(node_check(&self, 1, "t=light")->allowed);
    now_ns += 30 * RATION_DAY;
    assert_true(node_check(&self, 1, "t=new")->allowed);
    node_stop(&self);
}

TEST(a_flood_of_values_forgets_none)
{
    node self =
        node_start(IN_MEMORY, "rules: [{name: r, algorithm: distinct, of: v, limit: 1M/h}]", CAP);
    assert_true(node_check(&self, 1, "v=known")->allowed);
    size_t refused = flood(&self, "v", RATION_CHECK);
    assert_true(refused > 20000);
    assert_int_equal(flood(&self, "v", RATION_CHARGE), refused);
    assert_true(node_check(&self, 1, "v=known")->allowed);
    assert_int_equal(node_used(&self, ""), 30001 - refused);
    node_stop(&self);
}

TEST(a_flood_of_tickets_loses_none)
{
    node self = node_start(
        IN_MEMORY, "rules: [{name: r, algorithm: fixed_window, limit: 1M/400d, reserve: true}]",
        CAP);
    g_autofree char *ticket = g_strdup(node_check(&self, 100, "")->ticket);
    size_t refused = flood(&self, "x", RATION_CHECK);
    assert_true(refused > 20000);
    assert_true(node_settle(&self, ticket, 150)->allowed);
    assert_int_equal(node_used(&self, ""), 30150 - refused);
    now_ns += 10 * RATION_MINUTE;
    assert_true(node_check(&self, 1, "")->allowed);
    node_stop(&self);
}

static const char mixed[] =
    "rules: [{name: r, limit: 100/400d, limit_from: quota, reserve: true, fair_by: t},"
    "        {name: s, algorithm: concurrency, limit: 1}]";

/* Whoever knows the format can seal a changed ticket anew, but cannot guess a hold. */
static char *change(const char *ticket, size_t bit, bool reseals)
{
    unsigned char bytes[512];
    size_t size = 0;
    assert_int_equal(
        sodium_base642bin(bytes, sizeof bytes, ticket, strlen(ticket), NULL, &size, NULL, ENCODING),
        0);
    if (bit / 8 >= (reseals ? sizeof(rn_hold_id) : size))
        return NULL;
    bytes[bit / 8] ^= (unsigned char)(1U << bit % 8);
    rn_unit *seal = (void *)(bytes + size - sizeof *seal);
    if (reseals)
        seal->seal = GUINT64_TO_LE(rn_ticket_seal(bytes, size - sizeof *seal));
    char text[1024];
    return g_strdup(sodium_bin2base64(text, sizeof text, bytes, size, ENCODING));
}

TEST(a_ticket_with_any_bit_changed_settles_nothing)
{
    for (store_kind kind = IN_MEMORY; kind <= IN_REDIS; kind += IN_REDIS) {
        node self = node_start(kind, mixed, 0), other = node_start(IN_MEMORY, mixed, 0);
        g_autofree char *ticket = g_strdup(node_check(&self, 1, "t=a quota=50")->ticket);
        char *changed;
        for (size_t bit = 0; (changed = change(ticket, bit, false)); bit++, g_free(changed))
            assert_int_equal(node_settle(&self, changed, 7)->status, RATION_ERROR_REQUEST);
        assert_int_equal(
            node_settle(&self, node_check(&other, 1, "t=a quota=50")->ticket, 7)->reason,
            RATION_REASON_EXPIRED);
        assert_false(node_check(&self, 1, "t=a quota=50")->allowed);
        for (size_t bit = 0; (changed = change(ticket, bit, true)); bit++, g_free(changed))
            assert_int_equal(node_settle(&self, changed, 7)->reason, RATION_REASON_EXPIRED);
        assert_int_equal(node_used(&self, "quota=50"), 1);
        assert_true(node_settle(&self, ticket, 7)->allowed);
        assert_int_equal(node_used(&self, "quota=50"), 7);
        node_stop(&other);
        node_stop(&self);
    }
}

TEST(a_ticket_with_any_letter_changed_is_damaged)
{
    node self = node_start(IN_MEMORY, mixed, 0);
    g_autofree char *ticket = g_strdup(node_check(&self, 1, "t=a")->ticket);
    for (char *letter = ticket; *letter; letter++) {
        char own = *letter;
        for (int other = 1; other < 256; other++) {
            *letter = (char)other;
            if (*letter != own)
                assert_int_equal(node_settle(&self, ticket, 7)->status, RATION_ERROR_REQUEST);
        }
        *letter = own;
    }
    assert_true(node_settle(&self, ticket, 7)->allowed);
    node_stop(&self);
}

enum {
    RACERS = 4,
    RACED = 2000
};

typedef struct race {
    node *shared;
    char **tickets;
    size_t settled;
} race;

static void *settle_all(void *context)
{
    race *self = context;
    node own = {.engine = self->shared->engine,
                .decision = ration_decision_new(self->shared->engine)};
    for (size_t i = 0; i < RACED; i++) {
        self->settled += node_settle(&own, self->tickets[i], 1)->allowed;
        node_check(&own, 0, "t=b");
    }
    ration_decision_free(own.decision);
    return NULL;
}

TEST(racing_settlements_work_once)
{
    node self =
        node_start(IN_MEMORY,
                   "rules: [{name: r, limit: 1M/400d, reserve: true, fair_by: t},"
                   "{name: w, algorithm: fixed_window, limit: 1M/400d, reserve: true, history: 1}]",
                   0);
    g_auto(GStrv) tickets = g_new0(char *, RACED + 1);
    for (size_t i = 0; i < RACED; i++)
        tickets[i] = g_strdup(node_check(&self, 5, "t=a")->ticket);
    race races[RACERS];
    pthread_t threads[RACERS];
    for (size_t i = 0; i < RACERS; i++) {
        races[i] = (race){&self, .tickets = tickets};
        pthread_create(&threads[i], NULL, settle_all, &races[i]);
    }
    size_t settled = 0;
    for (size_t i = 0; i < RACERS; i++) {
        pthread_join(threads[i], NULL);
        settled += races[i].settled;
    }
    assert_int_equal(settled, RACED);
    assert_int_equal(node_used(&self, ""), RACED);
    assert_int_equal(ration_decision_rule(self.decision, 1)->used, RACED);
    node_stop(&self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flood_of_tenants_frees_no_debt),
        cmocka_unit_test(a_flood_of_values_forgets_none),
        cmocka_unit_test(a_flood_of_tickets_loses_none),
        cmocka_unit_test(a_ticket_with_any_bit_changed_settles_nothing),
        cmocka_unit_test(a_ticket_with_any_letter_changed_is_damaged),
        cmocka_unit_test(racing_settlements_work_once),
    };
    leave_to_other_builds("a_flood_*");
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
