policy: one-vendor.yaml
steps:
  # However many workers a tenant has, it leaves room for the next to come.
  - {attributes: &busy {tenant: initech, tokens: 4000}, repeat: 13, expect: {allowed: true}}
  - {attributes: *busy, repeat: 8, expect: {allowed: false, reason: limit}}
  - {attributes: &large {tenant: globex, tokens: 7000}, expect: {ticket: 14}}
  - {attributes: &small {tenant: acme, tokens: 100}, expect: {allowed: true}}

  # That call took less than its estimate.
  - {op: settle, ticket: 14, attributes: {tokens: 2000}, expect: {rules: [{used: 54100}]}}

  # The vendor says "retry after 5 s" to several workers. Then they return at the rate.
  - {time: 1, op: pause, rules: [vendor], duration: 5, repeat: 8}
  - {time: 2, attributes: *small, expect: {reason: paused, retry_after: 4.1}}
  - {time: 6.1, attributes: *small, expect: {allowed: true}}
  - {attributes: *small, expect: {allowed: false}}
