rules:
  - {name: token_bucket, key: [user], limit: 10/400d, block_for: 400d}
  - {name: leaky_bucket, key: [user], algorithm: leaky_bucket, limit: 10/400d, burst: 10}
  - {name: sliding_log, key: [user], algorithm: sliding_log, limit: 10/400d}
  - {name: sliding_window, key: [user], algorithm: sliding_window, limit: 10/400d}
  - {name: fixed_window, key: [user], algorithm: fixed_window, limit: 10/400d}
  - {name: concurrency, key: [user], algorithm: concurrency, limit: 10, hold_for: 400d}
