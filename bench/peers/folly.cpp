// folly's token bucket: --call bucket, or in an F14 map, stock, single or batch.
#include "keyed.h"
#include "timing.h"

#include <folly/TokenBucket.h>
#include <folly/container/F14Map.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <string_view>

namespace
{

struct Limit {
    double rate;
    double burst;
    double zero_time; // folly counts tokens from this moment, so a bucket made with it is full

    explicit Limit(const bench_job &job)
        : rate(double(job.count) / double(job.period_s)),
          burst(double(job.burst ? job.burst : job.count)),
          zero_time(folly::TokenBucket::defaultClockNow() - burst / rate)
    {
    }
};

uint64_t run_bucket(void *state, uint64_t calls, uint64_t /* seed */)
{
    auto &bucket = *static_cast<folly::TokenBucket *>(state);
    uint64_t allowed = 0;
    for (uint64_t i = 0; i < calls; i++)
        allowed += bucket.consume(1);
    return allowed;
}

std::string_view view(const bench_key &key)
{
    return {key.text, BENCH_KEY_SIZE};
}

// The bucket and the map as folly names them by default.
struct StockStore {
    Limit limit;
    folly::F14FastMap<std::string, folly::TokenBucket> buckets;
};

size_t check_stock(void *state, const bench_key *keys, size_t count)
{
    auto &[limit, buckets] = *static_cast<StockStore *>(state);
    size_t allowed = 0;
    for (size_t i = 0; i < count; i++) {
        auto found = buckets.try_emplace(view(keys[i]), limit.rate, limit.burst, limit.zero_time);
        allowed += found.first->second.consume(1);
    }
    return allowed;
}

bool is_live_in_stock(void *state, const bench_key *key)
{
    auto &[limit, buckets] = *static_cast<StockStore *>(state);
    return buckets.at(view(*key)).available() < limit.burst;
}

// By default a bucket is padded to whole cache lines and carries its own limit. This one is a
// single word, so that it sits beside its key.
struct Unpadded : folly::TokenBucketPolicyDefault {
    using align = std::integral_constant<size_t, 0>;
};
using Bucket = folly::BasicDynamicTokenBucket<Unpadded>;

struct Store {
    Limit limit;
    folly::F14ValueMap<std::string, Bucket> buckets;
};

size_t check_singly(void *state, const bench_key *keys, size_t count)
{
    auto &[limit, buckets] = *static_cast<Store *>(state);
    size_t allowed = 0;
    for (size_t i = 0; i < count; i++) {
        Bucket &bucket = buckets.try_emplace(view(keys[i]), limit.zero_time).first->second;
        allowed += bucket.consume(1, limit.rate, limit.burst);
    }
    return allowed;
}

// What ration_limiter_batch does, with F14's own means: hash all, prefetch all, one clock read.
size_t check_in_batches(void *state, const bench_key *keys, size_t count)
{
    auto &[limit, buckets] = *static_cast<Store *>(state);
    size_t allowed = 0;
    for (size_t first = 0; first < count; first += BENCH_BATCH) {
        size_t size = std::min<size_t>(count - first, BENCH_BATCH);
        folly::F14HashToken hashes[BENCH_BATCH];
        for (size_t i = 0; i < size; i++) {
            hashes[i] = buckets.prehash(view(keys[first + i]));
            buckets.prefetch(hashes[i]);
        }
        double now = Bucket::defaultClockNow();
        for (size_t i = 0; i < size; i++) {
            auto found =
                buckets.try_emplace_token(hashes[i], view(keys[first + i]), limit.zero_time);
            allowed += found.first->second.consume(1, limit.rate, limit.burst, now);
        }
    }
    return allowed;
}

bool is_live(void *state, const bench_key *key)
{
    auto &[limit, buckets] = *static_cast<Store *>(state);
    return buckets.at(view(*key)).available(limit.rate, limit.burst) < limit.burst;
}

template <typename State>
bench_store store_of(decltype(bench_store::check) check, decltype(bench_store::is_live) live)
{
    return {.open = [](const bench_job *job) -> void * {
                return new State{Limit(*job), {}};
            },
            .close = [](void *state) { delete static_cast<State *>(state); },
            .check = check,
            .is_live = live,
            .keys_held = [](void *state) { return static_cast<State *>(state)->buckets.size(); }};
}

} // namespace

int main(int argc, char **argv)
{
    enum {
        BUCKET,
        STOCK,
        SINGLE,
        BATCH
    };
    static const char *const names[] = {"bucket", "stock", "single", "batch", nullptr};
    bench_job job = bench_job_parse(argc, argv);
    unsigned call = bench_choose(job.call, names);
    if (call == BUCKET) {
        Limit limit(job);
        folly::TokenBucket bucket(limit.rate, limit.burst, limit.zero_time);
        std::printf("%.3f\n", bench_time(&job, run_bucket, &bucket));
        return 0;
    }
    bench_store store =
        call == STOCK ? store_of<StockStore>(check_stock, is_live_in_stock)
                      : store_of<Store>(call == BATCH ? check_in_batches : check_singly, is_live);
    bench_keyed(&job, &store);
    return 0;
}
