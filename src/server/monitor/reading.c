#include "server/monitor/reading.h"

#include "server/monitor/probe.h"

void reading_take(monitor *watching, monitor_reading *reading)
{
    ration_engine *engine = watching->engine;
    *reading = (monitor_reading){.now_us = ration_engine_now_ns(engine) / 1000,
                                 .started_us = watching->started_us,
                                 .thread_count = watching->probes->len};
    for (guint i = 0; i < watching->probes->len; i++) {
        monitor_probe *probe = watching->probes->pdata[i];
        rn_lock(&probe->lock);
        histogram_merge(&reading->latency, &probe->latency);
        histogram_merge(&reading->store_latency, &probe->store_latency);
        rn_unlock(&probe->lock);
    }
    ration_engine_statistics(engine, &reading->statistics);
    ration_engine_usage(engine, &reading->usage);
    reading->forgotten_count = ration_engine_forgotten_count(engine);
    size_t *count = &reading->store_count;
    while (*count < G_N_ELEMENTS(reading->stores) &&
           ration_engine_store_health(engine, *count, &reading->stores[*count]))
        ++*count;
}

void reload_reading_clear(reload_reading *reload)
{
    g_free(reload->hash);
    g_free(reload->mistakes);
}

void reading_clear(monitor_reading *reading)
{
    ration_statistics_free(reading->statistics);
    reload_reading_clear(&reading->reload);
}
