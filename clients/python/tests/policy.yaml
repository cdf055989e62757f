# A test picks its rules with the attribute `case`, and has a `user` of its own.
rules:
  - {name: two, match: {case: two}, key: [user], limit: 2/h, message: "Slow down, s'il vous plaît."}
  - {name: many, match: {case: many}, key: [user], limit: 1/day, burst: 100000}
  - {name: brief, match: {case: brief}, key: [user], limit: 1/500ms}
  - {name: banned, match: {case: banned}, key: [user], limit: 0/s}
  - {name: described, match: {case: described}, key: [user, ip, method, host, path], limit: 9/day}
  - {name: paced, match: {case: paced}, key: [user], algorithm: leaky_bucket, limit: 1/300ms, burst: 9}
  - {name: queued, match: {case: queued}, key: [user], algorithm: leaky_bucket, limit: 1/min, burst: 9}
  - {name: queue, match: {case: queued}, key: [user], algorithm: concurrency, limit: 9, hold_for: 1h}
  - {name: slot, match: {case: slot}, key: [user], algorithm: concurrency, limit: 1, hold_for: 1h}
  - {name: mixed, match: {case: mixed}, key: [user], algorithm: concurrency, limit: 1, hold_for: 1h}
  - {name: mixed-rate, match: {case: mixed}, key: [user], limit: 1/300ms}
  - {name: door, match: {case: door, path: /login}, limit: 0/s}
  - {name: lease, match: {case: lease}, key: [user], algorithm: concurrency, limit: 1, hold_for: 1200ms}
  - {name: tokens, match: {case: tokens}, key: [user], limit: 1/day, burst: 1000, reserve: true}
  - {name: words, match: {case: words}, key: [user], limit: 1/day, burst: 1000, cost: words, reserve: true,
     hold_for: 1200ms}
  - {name: search, match: {case: search}, limit: 1000/s, adaptive: {min: 10/s, target_latency: 10ms}}
