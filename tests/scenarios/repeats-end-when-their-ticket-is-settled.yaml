policy:
  rules: [{name: tokens, algorithm: fixed_window, limit: 1000/h, reserve: true}]
steps:
  - {time: 0, cost: 600, idempotency_key: k, expect: {ticket: 1}}
  - {op: release, ticket: 1}
  - {cost: 600, idempotency_key: k, expect: {repeated: true, ticket: 2}}
  - {op: settle, ticket: 2, cost: 0, expect: {rules: [{used: 0}]}}
  - {cost: 600, idempotency_key: k, expect: {repeated: false, ticket: 3, rules: [{used: 600}]}}
