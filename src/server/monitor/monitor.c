#include "server/monitor/probe.h"

static void free_probe(void *data)
{
    monitor_probe *probe = data;
    record_destroy(&probe->record);
    g_free(probe);
}

monitor *monitor_new(ration_engine *engine)
{
    monitor *self = g_new(monitor, 1);
    *self = (monitor){engine, ration_engine_now_ns(engine) / 1000,
                      .probes = g_ptr_array_new_with_free_func(free_probe)};
    share_record_init(&self->shares);
    return self;
}

void monitor_free(monitor *self)
{
    g_ptr_array_unref(self->probes);
    share_record_destroy(&self->shares);
    g_free(self);
}

void *monitor_add_probe(monitor *self)
{
    monitor_probe *probe = g_new0(monitor_probe, 1);
    ration_engine_add_meter(self->engine, record_denial, &probe->record, &probe->meter);
    ration_meter_watch_shares(probe->meter, share_record_add, &self->shares);
    record_init(&probe->record);
    g_ptr_array_add(self->probes, probe);
    return probe;
}

void monitor_observe(void *context, ration_decision *const *decisions, size_t count,
                     int64_t latency_ns, int64_t store_ns)
{
    monitor_probe *probe = context;
    rn_lock(&probe->lock);
    ration_meter_count(probe->meter, decisions, count);
    histogram_add(&probe->latency, latency_ns, count);
    if (store_ns >= 0)
        histogram_add(&probe->store_latency, store_ns, 1);
    rn_unlock(&probe->lock);
}
