policy:
  rules:
    - name: crawl
      key: [host]
      limit: 10/s
      tiers:
        - {match: {plan: slow}, limit: 1/3s, burst: 10}
        - {match: {plan: vast}, limit: 7/400d, burst: 10}
        - {match: {plan: closed}, limit: 0/s}
steps:
  - {attributes: {host: a}, cost: 6, expect: {remaining: 4}}
  - {attributes: {host: a, plan: slow}, expect: {remaining: 3, reset_after: 21, rules: [{used: 7}]}}
  - {time: 3, attributes: {host: a, plan: closed}, expect: {allowed: false, reset_after: 18}}
  # The past drained at the rate that it was under.
  - {time: 6, attributes: {host: a}, expect: {remaining: 4, reset_after: 0.6}}
  - {attributes: {host: a, plan: vast}, expect: {remaining: 3, reset_after: 34560000}}
  - {time: 34560006, attributes: {host: a}, cost: 10, expect: {allowed: true}}
