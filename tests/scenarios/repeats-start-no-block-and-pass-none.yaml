policy:
  rules:
    - {name: login, key: [user], algorithm: sliding_log, limit: 1/min, block_for: 10min}
    - {name: all, limit: 100/day}
steps:
  - {attributes: &a {user: a}, idempotency_key: one, expect: {allowed: true}}
  - {attributes: *a, idempotency_key: one, repeat: 3, expect: {allowed: true, repeated: true, retry_after: 0, reset_after: 864}}
  - {attributes: *a, idempotency_key: two, expect: {allowed: false, reason: limit, retry_after: 600}}
  - {attributes: *a, idempotency_key: one, expect: {allowed: false, reason: blocked, repeated: false}}
  # The denial was not remembered.
  - {time: 600, attributes: *a, idempotency_key: two, expect: {allowed: true, repeated: false}}
  - {attributes: *a, idempotency_key: one, expect: {allowed: true, repeated: true, rules: [{used: 1}, {used: 2}]}}
