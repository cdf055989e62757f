policy:
  rules:
    - {name: vendor, limit: 60k/min, fair_by: tenant}
    - {name: closed, match: {tenant: closed}, limit: 0/s}
steps:
  - {time: 0, attributes: &small {tenant: small}, cost: 1000, expect: {allowed: true}}

  # One that asks once holds nobody up, and nor does one that another rule denies.
  - {attributes: &large {tenant: large}, cost: 60000, expect: {allowed: false}}
  - {attributes: {tenant: closed}, cost: 60000, repeat: 3, expect: {allowed: false}}
  - {attributes: *small, cost: 1000, expect: {allowed: true}}

  # One that asks again has room kept for it.
  - {time: 1, attributes: *large, cost: 60000, expect: {retry_after: 1}}
  - {attributes: *small, cost: 1000, expect: {allowed: false}}
  - {time: 2, attributes: *large, cost: 60000, expect: {allowed: true}}

  # If it does not come for it, the others go on.
  - {time: 200, attributes: *small, cost: 1000, expect: {allowed: true}}
  - {attributes: *large, cost: 60000, repeat: 2, expect: {allowed: false}}
  - {time: 201.5, attributes: *small, cost: 1000, expect: {allowed: false, retry_after: 1}}
  - {time: 202, attributes: *small, cost: 1000, expect: {allowed: true}}
