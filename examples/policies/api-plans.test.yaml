policy: api-plans.yaml
tables:
  keys:
    example-key-acme-1: {account: acme}
    example-key-initech-1: {account: initech}
    example-key-initech-2: {account: initech}
    example-key-status-1: {account: status-page}
  customers:
    acme: {plan: pro, quota: 50k, renews: 2027-01-31}
    initech: {renews: 2027-01-15}
    status-page: {plan: internal}
steps:
  # The free plan bursts to ten, over all of an account's keys, whatever plan the caller claims.
  - {time: 2027-02-14T23:00:00Z, attributes: &free {api_key: example-key-initech-1}, repeat: 10, expect: {allowed: true}}
  - {attributes: {api_key: example-key-initech-2, plan: pro}, expect: {denied_by: [rate], retry_after: 0.2}}
  - {attributes: &pro {api_key: example-key-acme-1}, repeat: 200, expect: {allowed: true}}
  - {attributes: {api_key: example-key-status-1}, expect: {allowed: true, remaining: null}}

  # Leaving the key out, inventing one or claiming an account all land on the address's counter.
  - {attributes: {ip: 203.0.113.7}, repeat: 30, expect: {allowed: true}}
  - {attributes: {ip: 203.0.113.7, api_key: invented}, expect: {denied_by: [anonymous]}}
  - {attributes: {ip: 203.0.113.7, account: acme}, expect: {denied_by: [anonymous]}}
  - {attributes: {ip: 203.0.113.7, method: OPTIONS}, repeat: 200, expect: {allowed: true}}

  # The denied request cost no quota. The customer is told at 80% and at 100%, and a retry is free.
  - {op: charge, rules: [monthly], cost: 9989, attributes: *free, expect: {remaining: 1, events: [{rule: monthly, share: 80%}]}}
  - {time: 2027-02-14T23:30:00Z, attributes: *free, idempotency_key: order-1, expect: {events: [{rule: monthly, share: 100%}]}}
  - {attributes: *free, idempotency_key: order-1, expect: {allowed: true, repeated: true, events: []}}

  # The quota is back on the customer's own billing day.
  - {attributes: *free, expect: {denied_by: [monthly], retry_after: 30min}}
  - {time: 2027-02-15T00:00:00Z, attributes: *free, expect: {rules: [{name: rate}, {remaining: 9999}]}}

  # A paying customer goes on past the agreed quota. February has no 31st, so it renews on the 28th.
  - {op: charge, rules: [monthly], cost: 49800, attributes: *pro, expect: {remaining: 0}}
  - {attributes: *pro, expect: {allowed: true, degraded: true, rules: [{}, {limit: 50k, used: 50001, reset_after: 13d}]}}

  # An upgrade holds at once, and keeps what was used.
  - tables: {customers: {initech: {plan: pro, renews: 2027-01-15}}}
  - {attributes: *free, expect: {rules: [{limit: 100}, {limit: 1M, used: 2}]}}
