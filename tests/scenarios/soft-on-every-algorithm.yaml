policy:
  rules:
    - {name: bucket, limit: 2/s, soft: true, max_delay: 1s}
    - {name: queue, algorithm: leaky_bucket, limit: 2/s, soft: true}
    - {name: fixed, algorithm: fixed_window, limit: 2/s, soft: true}
    - {name: log, algorithm: sliding_log, limit: 2/s, soft: true}
    - {name: sliding, algorithm: sliding_window, limit: 2/s, soft: true}
    - {name: slots, algorithm: concurrency, limit: 2, soft: true}
steps:
  - {cost: 2, expect: {allowed: true, degraded: false, remaining: 0, delay: 0}}
  - cost: 7
    expect:
      allowed: true
      degraded: true
      delay: 0
      rules: [{limit: 2, used: 9, reset_after: 4.5}, {used: 9}, {used: 9}, {used: 9}, {used: 9}, {used: 9}]
  - {time: 1, op: peek, expect: {allowed: true, rules: [{used: 7}, {used: 7}, {used: 0, remaining: 2}, {used: 0}, {used: 9}, {used: 9}]}}
