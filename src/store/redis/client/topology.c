#include "store/redis/client/topology.h"

#include "store/redis/client/sentinel.h"

#include <stdatomic.h>

enum {
    MOST_NODES = 2048,
    TICK_MS = 100,
    MAP_LIFE_MS = 5000,
    UNWANTED_LIFE_MS = 2000
};

struct rn_topology {
    rn_node_owner owner; /* first, as nodes hand back this pointer */
    void (*changed)(void *context);
    void *context;
    uv_timer_t ticker;
    bool has_settled;

    GPtrArray *nodes;
    rn_sentinels *sentinels;

    /* It has every slot that the map does not give to another. Of a Cluster it is the URL's node,
     * which is kept, as its name may be the only way back when all addresses change. */
    rn_redis_node *primary;

    atomic_bool is_sharded;
    rn_redis_node **slots; /* NULL unless Redis is a Cluster */
    GHashTable *masters;   /* the nodes that have been given a slot since the map was read */
    bool has_tried_map;
    uint64_t map_due_ms;
    unsigned informant_index;
};

static uint64_t now_ms(const rn_topology *topology)
{
    return uv_now(topology->ticker.loop);
}

/* Connects to it if it is new. NULL if that is no address. */
static rn_redis_node *node_at(rn_topology *topology, const char *host, long long port)
{
    if (port < 1 || port > G_MAXUINT16 || g_str_equal(host, "?"))
        return NULL;
    rn_redis_node *node = NULL;
    for (unsigned i = 0; i < topology->nodes->len && !node; i++) {
        rn_redis_node *known = topology->nodes->pdata[i];
        if (known->address.port == port && g_str_equal(known->address.host, host))
            node = known;
    }
    if (!node && topology->nodes->len == MOST_NODES)
        return NULL;
    if (!node) {
        node = rn_redis_node_new(&topology->owner, host, (unsigned)port);
        g_ptr_array_add(topology->nodes, node);
    }
    node->wanted_ms = now_ms(topology);
    return node;
}

/* A Cluster leaves out the host to mean the one by which the sender was reached. */
static rn_redis_node *announced_node(rn_topology *topology, const rn_redis_node *sender,
                                     const char *host, long long port)
{
    if (!*host)
        host = sender->address.port ? sender->address.host : "localhost";
    return node_at(topology, host, port);
}

static bool is_preparing(const rn_topology *topology)
{
    for (unsigned i = 0; i < topology->nodes->len; i++)
        if (((rn_redis_node *)topology->nodes->pdata[i])->state == RN_NODE_PREPARING)
            return true;
    return topology->slots && !topology->has_tried_map;
}

static void pace_sentinels(const rn_topology *topology)
{
    if (topology->sentinels)
        rn_sentinels_set_resting(topology->sentinels,
                                 topology->owner.is_resting && rn_topology_is_up(topology));
}

static void announce_change(rn_topology *topology)
{
    pace_sentinels(topology);
    bool settles = !topology->has_settled && !is_preparing(topology);
    topology->has_settled |= settles;
    topology->changed(topology->context);
    const rn_redis_options *options = &topology->owner.settings->options;
    if (settles)
        options->settled(options->context);
}

static void assign(rn_topology *topology, long long first, long long last, rn_redis_node *master)
{
    if (!master || first < 0 || last >= RN_SLOT_COUNT)
        return;
    for (long long slot = first; slot <= last; slot++)
        topology->slots[slot] = master;
    g_hash_table_add(topology->masters, master);
}

static void take_map(void *context, const redisReply *map)
{
    const rn_redis_node *sender = context;
    rn_topology *topology = (rn_topology *)sender->owner;
    topology->has_tried_map = true;
    if (!map)
        return;
    if (rn_reply_item(map, 0)) { /* if it is refused, redirections alone fill in the map */
        memset(topology->slots, 0, RN_SLOT_COUNT * sizeof(rn_redis_node *));
        g_hash_table_remove_all(topology->masters);
    }
    const redisReply *range;
    for (size_t i = 0; (range = rn_reply_item(map, i)); i++) {
        const redisReply *master = rn_reply_item(range, 2);
        assign(topology, rn_reply_number(rn_reply_item(range, 0)),
               rn_reply_number(rn_reply_item(range, 1)),
               announced_node(topology, sender, rn_reply_text(rn_reply_item(master, 0)),
                              rn_reply_number(rn_reply_item(master, 1))));
    }
    announce_change(topology);
}

/* The nodes take turns, so that one with a stale view does not have the last word. */
static void ask_for_map(rn_topology *topology)
{
    for (unsigned i = 0; i < topology->nodes->len; i++) {
        topology->informant_index = (topology->informant_index + 1) % topology->nodes->len;
        rn_redis_node *node = topology->nodes->pdata[topology->informant_index];
        if (node->state == RN_NODE_UP) {
            rn_redis_link_ask(node->link, take_map, node, "CLUSTER", "SLOTS", NULL);
            topology->map_due_ms = now_ms(topology) + MAP_LIFE_MS;
            return;
        }
    }
}

static void become_cluster(rn_topology *topology)
{
    if (topology->slots)
        return;
    rn_redis_log(topology->owner.settings, false, "Redis is a Cluster");
    topology->slots = g_new0(rn_redis_node *, RN_SLOT_COUNT);
    topology->is_sharded = true;
    ask_for_map(topology);
}

static void follow_node(rn_node_owner *owner, rn_redis_node *node)
{
    rn_topology *topology = (rn_topology *)owner;
    if (node->state == RN_NODE_UP && node->is_in_cluster)
        become_cluster(topology);
    announce_change(topology);
}

static bool follow_sentinel(void *context, const char *host, unsigned port)
{
    rn_topology *topology = context;
    rn_redis_node *master = host ? node_at(topology, host, port) : NULL;
    if (master && master != topology->primary) {
        rn_redis_log(topology->owner.settings, false, "a Sentinel says that the master is at %s",
                     master->name);
        topology->primary = master;
    }
    announce_change(topology);
    return master && master->state != RN_NODE_DOWN;
}

static void drop_unwanted_nodes(rn_topology *topology)
{
    for (unsigned i = topology->nodes->len; i-- > 0;) {
        rn_redis_node *node = topology->nodes->pdata[i];
        if (node == topology->primary || g_hash_table_contains(topology->masters, node) ||
            node->state == RN_NODE_PREPARING ||
            now_ms(topology) < node->wanted_ms + UNWANTED_LIFE_MS ||
            (node->link && !rn_redis_link_is_idle(node->link)))
            continue;
        rn_redis_node_free(g_ptr_array_remove_index_fast(topology->nodes, i));
    }
}

static void tick(uv_timer_t *ticker)
{
    rn_topology *topology = ticker->data;
    drop_unwanted_nodes(topology);
    uint64_t due_ms = topology->map_due_ms;
    if (due_ms && topology->owner.is_resting)
        due_ms += RN_RESTING_GAP_MS - MAP_LIFE_MS;
    if (topology->slots && (now_ms(topology) >= due_ms || !rn_topology_is_up(topology)))
        ask_for_map(topology);
}

rn_topology *rn_topology_new(const rn_redis_settings *settings, void (*changed)(void *context),
                             void *context)
{
    rn_topology *topology = g_new(rn_topology, 1);
    *topology = (rn_topology){.owner = {.settings = settings, .changed = follow_node},
                              .changed = changed,
                              .context = context,
                              .ticker.data = topology,
                              .nodes = g_ptr_array_new(),
                              .masters = g_hash_table_new(NULL, NULL)};
    uv_timer_init(settings->loop, &topology->ticker);
    uv_timer_start(&topology->ticker, tick, TICK_MS, TICK_MS);
    if (settings->url->master) {
        topology->sentinels = rn_sentinels_new(settings, follow_sentinel, topology);
    } else {
        const rn_redis_address *address = settings->url->addresses;
        topology->primary = rn_redis_node_new(&topology->owner, address->host, address->port);
        g_ptr_array_add(topology->nodes, topology->primary);
    }
    return topology;
}

static void free_closed(uv_handle_t *ticker)
{
    rn_topology *topology = ticker->data;
    g_ptr_array_unref(topology->nodes);
    g_hash_table_unref(topology->masters);
    g_free(topology->slots);
    g_free(topology);
}

void rn_topology_free(rn_topology *topology)
{
    if (topology->sentinels)
        rn_sentinels_free(topology->sentinels);
    for (unsigned i = 0; i < topology->nodes->len; i++)
        rn_redis_node_free(topology->nodes->pdata[i]);
    uv_close((uv_handle_t *)&topology->ticker, free_closed);
}

rn_redis_node *rn_topology_route(const rn_topology *topology, unsigned slot)
{
    rn_redis_node *master = topology->slots ? topology->slots[slot % RN_SLOT_COUNT] : NULL;
    return master ? master : topology->primary;
}

const GPtrArray *rn_topology_nodes(const rn_topology *topology)
{
    return topology->nodes;
}

/* As in "MOVED 3999 10.0.0.7:6379". An IPv6 address has no brackets there. */
rn_redis_node *rn_topology_redirect(rn_topology *topology, const rn_redis_node *sender,
                                    const redisReply *error, unsigned *slot)
{
    g_auto(GStrv) words = g_strsplit(error->str, " ", 4);
    char *colon = g_strv_length(words) == 3 ? strrchr(words[2], ':') : NULL;
    guint64 number;
    if (!colon || !g_ascii_string_to_unsigned(words[1], 10, 0, RN_SLOT_COUNT - 1, &number, NULL))
        return NULL;
    *slot = (unsigned)number;
    *colon = '\0';
    become_cluster(topology);
    rn_redis_node *target =
        announced_node(topology, sender, words[2], g_ascii_strtoll(colon + 1, NULL, 10));
    if (rn_reply_has_code(error, "MOVED")) {
        assign(topology, *slot, *slot, target);
        rn_topology_doubt(topology);
    }
    return target;
}

/* Its map is not asked for, as a proxy's shards are not for its clients to reach. */
void rn_topology_note_shards(rn_topology *topology)
{
    if (!atomic_exchange(&topology->is_sharded, true))
        rn_redis_log(topology->owner.settings, false,
                     "Redis is sharded, so each call now holds the keys of one slot");
}

void rn_topology_doubt(rn_topology *topology)
{
    topology->map_due_ms = 0;
}

void rn_topology_set_resting(rn_topology *topology, bool is_resting)
{
    topology->owner.is_resting = is_resting;
    pace_sentinels(topology);
}

bool rn_topology_has_settled(const rn_topology *topology)
{
    return topology->has_settled;
}

bool rn_topology_is_sharded(const rn_topology *topology)
{
    return topology->is_sharded;
}

bool rn_topology_is_up(const rn_topology *topology)
{
    bool has_map = g_hash_table_size(topology->masters) > 0;
    for (unsigned i = 0; i < topology->nodes->len; i++) {
        const rn_redis_node *node = topology->nodes->pdata[i];
        bool is_master =
            has_map ? g_hash_table_contains(topology->masters, node) : node == topology->primary;
        if (is_master && (node->state == RN_NODE_DOWN || !node->has_loaded))
            return false;
    }
    return topology->primary != NULL;
}
