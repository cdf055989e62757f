policy:
  rules:
    - name: rate
      key: [account]
      limit: 10/s
      burst: 20
      limit_from: rate
      burst_from: size
      tiers:
        - {match: {plan: closed}, limit: 0/s}
        - {match: {plan: staff}, limit: unlimited}
steps:
  # A raised count never makes the bucket smaller, nor a lowered one larger.
  - {attributes: {account: a, rate: "15"}, expect: {remaining: 19, rules: [{limit: 15}]}}
  - {attributes: {account: b, rate: 1k}, expect: {remaining: 999}}
  - {attributes: {account: c, rate: " 2 "}, expect: {remaining: 1}}
  - {attributes: {account: d, rate: 3 per min}, cost: 3, expect: {remaining: 0, reset_after: 60}}
  - {attributes: {account: e, rate: 3/min, size: "5"}, expect: {remaining: 4, reset_after: 20}}
  - {attributes: {account: f, size: "2"}, expect: {remaining: 1}}
  - {attributes: {account: g, rate: "0", size: "2"}, expect: {allowed: false, retry_after: null}}
  - {attributes: {account: h, plan: closed, rate: unlimited}, expect: {allowed: false}}
  - {attributes: {account: i, plan: staff}, expect: {remaining: null}}
  - {attributes: {account: i, plan: staff, rate: "4"}, cost: 3, expect: {remaining: 1}}
  - {attributes: {account: i, rate: Unlimited}, expect: {remaining: null}}
