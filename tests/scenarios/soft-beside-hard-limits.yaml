policy:
  rules:
    - {name: gate, match: {gate: shut}, limit: 0/s}
    - name: monthly
      key: [account]
      algorithm: fixed_window
      limit: 10/month
      block_for: 1h
      degrade_at: 80%
      tiers:
        - {match: {plan: pro}, soft: true}
        - {match: {plan: metered}, limit: 0/month, soft: true}
steps:
  - {attributes: &pro {account: a, plan: pro}, cost: 7, expect: {degraded: false, remaining: 3}}
  - {attributes: *pro, expect: {degraded: true, remaining: 2}}
  - {attributes: {account: a, plan: pro, gate: shut}, expect: {allowed: false, rules: [{}, {used: 8}]}}
  - {attributes: *pro, cost: 5, expect: {allowed: true, rules: [{used: 13}]}}
  - {attributes: {account: a}, expect: {allowed: false, rules: [{used: 13}]}}
  - {attributes: *pro, expect: {allowed: true, rules: [{used: 14}]}}
  - {attributes: {account: b, plan: metered}, cost: 3, expect: {allowed: true, degraded: true, rules: [{limit: 0, used: 3}]}}
