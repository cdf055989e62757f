policy:
  rules:
    - {name: slots, key: [user], algorithm: concurrency, limit: 2, hold_for: 1min}
    - {name: queue, algorithm: leaky_bucket, limit: 1/10s, burst: 10}
steps:
  - {attributes: {user: b}, expect: {delay: 0}}
  - {attributes: &a {user: a}, idempotency_key: r, expect: {delay: 10, ticket: 2, rules: [{used: 1}, {used: 2}]}}
  - {time: 4, attributes: *a, idempotency_key: r, expect: {repeated: true, delay: 6, ticket: 3, rules: [{used: 1}, {used: 2}]}}
  - {time: 12, attributes: *a, idempotency_key: r, expect: {repeated: true, delay: 0}}
  # The repeat's ticket frees the first one's slot, and the next is a new check.
  - {op: release, ticket: 3, expect: {remaining: 2}}
  - {attributes: *a, idempotency_key: r, expect: {repeated: false, ticket: 5, rules: [{used: 1}, {}]}}
  - {op: release, ticket: 2, expect: {remaining: 1}}
  - {time: 71, attributes: *a, idempotency_key: r, expect: {repeated: true}}
  - {time: 72, attributes: *a, idempotency_key: r, expect: {repeated: false}}
