#include "fuzz/rig.h"

#include "fuzz/chance.h"
#include "fuzz/files.h"
#include "server/envoy/arena.h"
#include "support/virtual_clock.h"
#include "util/quantity/quantity.h"

#include <netinet/in.h>

static const char policy_yaml[] =
    "attributes:\n"
    "  user: {fold: true, cookie: user}\n"
    "  key: {header: X-Key, secret: true}\n"
    "  plan: {lookup: {k1: pro}, by: key, default: free}\n"
    "  n: {query: n}\n"
    "rules:\n"
    "  - {name: user, key: [user, ip], limit: 2/s, block_for: 1min, degrade_at: 50%,\n"
    "     tiers: [{match: {plan: pro}, limit: 9/s}]}\n"
    "  - {name: path, match: {path: /a/*}, except: {ip: 10.0.0.0/8}, key: [host, path],\n"
    "     algorithm: sliding_log, limit: 3/min, cost: n, message: \"Too\\nmany \\\"here\\\"\"}\n"
    "  - {name: queue, match: {method: PUT}, algorithm: leaky_bucket, limit: 3/s}\n"
    "  - {name: slots, match: {job: '*'}, key: [job], algorithm: concurrency, limit: 2,\n"
    "     adaptive: {min: 1, target_latency: 1s}}\n"
    "  - {name: trial, shadow: true, algorithm: sliding_window, limit: 1/h}\n";

static const char envoy_yaml[] =
    "domain: d\n"
    "descriptors:\n"
    "  - {key: k, rate_limit: {name: n, unit: minute, requests_per_unit: 2}}\n"
    "  - {key: k, value: u, rate_limit: {unlimited: true}}\n"
    "  - {key: k, value: z, rate_limit: {unit: day, requests_per_unit: 0}}\n"
    "  - {key: k, value: p*q, share_threshold: true,\n"
    "     rate_limit: {unit: month, requests_per_unit: 1}}\n"
    "  - {key: r, rate_limit: {unit: hour, requests_per_unit: 9, replaces: [{name: n}]}}\n"
    "  - {key: s, shadow_mode: true, rate_limit: {unit: second, requests_per_unit: 1}}\n"
    "  - {key: q, quota_mode: true, rate_limit: {unit: second, requests_per_unit: 1}}\n"
    "  - key: t\n"
    "    descriptors:\n"
    "      - {key: l, rate_limit: {unit: second, requests_per_unit: 3, algorithm: leaky_bucket}}\n";

static uv_loop_t loop;
static virtual_ns now_ns = 20484 * RATION_DAY;
static int64_t monotonic_us;

/* ---- The linker's --wrap sends the server's other uses of time here. ---- */

__typeof__(time) still_time __asm__("__wrap_time");
__typeof__(g_get_monotonic_time) virtual_monotonic __asm__("__wrap_g_get_monotonic_time");
__typeof__(uv_timer_start) real_timer_start __asm__("__real_uv_timer_start"), hasty_timer_start
    __asm__("__wrap_uv_timer_start");

time_t still_time(time_t *unused G_GNUC_UNUSED)
{
    return now_ns / RATION_SECOND;
}

gint64 virtual_monotonic(void)
{
    return monotonic_us;
}

static uv_timer_cb on_held;

static void pass_time(uv_timer_t *timer)
{
    monotonic_us += RN_SECOND_US;
    on_held(timer);
}

/* A hold ends at the loop's next turn, a second later, and a timer that repeats never starts. */
int hasty_timer_start(uv_timer_t *timer, uv_timer_cb callback, uint64_t timeout G_GNUC_UNUSED,
                      uint64_t repeat)
{
    if (repeat)
        return 0;
    on_held = callback;
    return real_timer_start(timer, pass_time, 0, 0);
}

/* ---- And the arena's. Each part of a message gets a block of its own, whose bounds ASan knows. */

__typeof__(envoy_arena_init) real_arena_init __asm__("__real_envoy_arena_init"), guarded_arena_init
    __asm__("__wrap_envoy_arena_init");
__typeof__(envoy_arena_destroy) guarded_arena_destroy __asm__("__wrap_envoy_arena_destroy");

static void *allocate_part(void *parts, size_t size)
{
    void *part = g_malloc(MAX(size, 1));
    g_ptr_array_add(parts, part);
    return part;
}

/* The large buffer is made once, which saves most of a run's time. */
void guarded_arena_init(envoy_arena *arena)
{
    static envoy_arena first;
    if (!first.buffer)
        real_arena_init(&first);
    *arena = first;
    arena->allocator.alloc = allocate_part;
    arena->allocator.allocator_data = g_ptr_array_new_with_free_func(g_free);
}

void guarded_arena_destroy(envoy_arena *arena)
{
    g_ptr_array_unref(arena->allocator.allocator_data);
}

/* ---- Starting and stopping ---- */

static ration_policy *the_policy(void)
{
    static ration_policy *policy;
    if (!policy) {
        ration_policy_parse(policy_yaml, strlen(policy_yaml), NULL, &policy, NULL);
        require(policy && uv_loop_init(&loop) == 0);
        file_holding(0, ration_text_of(envoy_yaml));
    }
    return policy;
}

rig rig_start(uint8_t settings)
{
    chance_restart();
    monotonic_us = 1;
    rig self = {.token = settings & RIG_WITH_TOKEN ? RIG_TOKEN : NULL,
                .is_loopback = !(settings & RIG_OFF_LOOPBACK)};
    ration_engine_options options = {.clock = virtual_clock(&now_ns)};
    require(ration_engine_new(the_policy(), &options, &self.engine, NULL) == RATION_OK);
    self.decider = decider_new(self.engine, &loop);
    self.envoy = (envoy_settings){.has_policy = true,
                                  .legacy_headers = settings & RIG_LEGACY_HEADERS,
                                  .is_loopback = self.is_loopback,
                                  .token = self.token};
    return self;
}

void rig_add_envoy(rig *self)
{
    char *errors;
    envoy_config *config = envoy_config_load(folder_of_file(), self->engine, &errors);
    require(config);
    self->envoy.service = envoy_service_new();
    envoy_service_configure(self->envoy.service, config);
}

static void close_handle(uv_handle_t *handle, void *unused G_GNUC_UNUSED)
{
    uv_close(handle, NULL);
}

void rig_stop(rig *self)
{
    require(!uv_loop_alive(&loop));
    uv_walk(&loop, close_handle, NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    decider_free(self->decider);
    ration_engine_free(self->engine);
    if (self->envoy.service)
        envoy_service_free(self->envoy.service);
}

/* ---- Conversations ---- */

typedef struct conversation {
    const net_protocol *protocol;
    void *session;
    GString *out;
} conversation;

static void resume(void *data)
{
    conversation *talk = data;
    talk->protocol->receive(talk->session, "", 0, talk->out);
}

/* The bytes are gone after each call, as a connection's buffer is. */
static void offer(conversation *talk, ration_text piece)
{
    while (piece.size && talk->protocol->state(talk->session) != NET_DONE) {
        char *bytes = exact_copy(piece);
        size_t taken = talk->protocol->receive(talk->session, bytes, piece.size, talk->out);
        free(bytes);
        require(taken <= piece.size);
        require(taken > 0 || talk->protocol->state(talk->session) == NET_DONE);
        piece = rn_text_after(piece, taken);
        while (talk->protocol->state(talk->session) == NET_WAITING) {
            require(uv_loop_alive(&loop));
            uv_run(&loop, UV_RUN_NOWAIT);
        }
    }
}

GString *rig_converse(const net_protocol *protocol, void *context, ration_text input,
                      uint64_t *seed)
{
    struct sockaddr_in peer = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    conversation talk = {.protocol = protocol, .out = g_string_new(NULL)};
    talk.session = protocol->open(context, (net_link){resume, &talk, (struct sockaddr *)&peer});
    while (input.size) {
        ration_text piece = {input.data, seed ? random_size(seed, 1, input.size) : input.size};
        offer(&talk, piece);
        input = rn_text_after(input, piece.size);
    }
    if (protocol->state(talk.session) == NET_PARTIAL) {
        protocol->cut_off(talk.session, NET_HUNG_UP, talk.out);
        require(protocol->state(talk.session) == NET_DONE);
    }
    protocol->close(talk.session);
    return talk.out;
}

void rig_require_same(const GString *whole, const GString *split)
{
    if (g_string_equal(whole, split))
        return;
    g_autoptr(GString) shown = g_string_new("whole: ");
    rn_append_escaped(shown, (ration_text){whole->str, whole->len});
    g_string_append(shown, "\nsplit: ");
    rn_append_escaped(shown, (ration_text){split->str, split->len});
    fprintf(stderr, "%s\n", shown->str);
    fuzz_fail(__FILE__, __LINE__, "a split stream is answered as a whole one is");
}
