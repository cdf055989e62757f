policy:
  remember_for: 10min
  attributes: {account: {lookup: {k1: acme, k2: acme}, by: api_key}}
  rules:
    - {name: daily, key: [account], algorithm: fixed_window, limit: 20/day}
    - {name: rate, key: [api_key], limit: 100/day}
steps:
  - {attributes: {api_key: k1, path: /a}, idempotency_key: r, expect: {repeated: false, remaining: 19}}
  - {attributes: {path: /a, api_key: k1}, idempotency_key: r, cost: 1, expect: {repeated: true, remaining: 19}}
  - {attributes: {api_key: k2, path: /a}, idempotency_key: r, expect: {repeated: false, remaining: 18}}
  - {attributes: {api_key: k1, path: /A}, idempotency_key: r, expect: {repeated: false, remaining: 17}}
  - {attributes: &a {api_key: k1, path: /a}, idempotency_key: r, cost: 2, expect: {repeated: false, remaining: 15}}
  - {attributes: *a, idempotency_key: r, rules: daily, expect: {repeated: false, remaining: 14}}
  - {op: charge, attributes: *a, idempotency_key: r, repeat: 3, expect: {remaining: 13}}
  - {op: peek, attributes: *a, idempotency_key: r, expect: {repeated: false, remaining: 13}}
  # A refund of any cost makes the check a new one, but not the charge.
  - {op: refund, attributes: *a, idempotency_key: r, cost: 3, repeat: 2, expect: {remaining: 16}}
  - {attributes: *a, idempotency_key: r, expect: {repeated: false, remaining: 15}}
  - {op: refund, attributes: *a, idempotency_key: r, cost: 3, expect: {repeated: true, remaining: 15}}
  - {op: charge, attributes: *a, idempotency_key: r, expect: {repeated: true}}
  - {time: 599, attributes: *a, idempotency_key: r, expect: {repeated: true, remaining: 15}}
  - {time: 600, attributes: *a, idempotency_key: r, expect: {repeated: false, remaining: 14}}
