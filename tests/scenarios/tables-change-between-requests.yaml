policy:
  attributes:
    api_key: {secret: true}
    account: {table: keys, by: api_key}
    plan: {table: customers, by: account, default: free}
    quota: {table: customers, by: account}
  rules:
    - name: daily
      key: [account]
      algorithm: fixed_window
      limit: 2/day
      limit_from: quota
      tiers: [{match: {plan: pro}, limit: 100/day}]
tables:
  keys: {key-1: {account: acme}, key-2: {account: acme}}
steps:
  # Two keys share their account's quota, and a caller cannot name its own plan.
  - {attributes: {api_key: key-1}, cost: 2, expect: {allowed: true}}
  - {attributes: {api_key: key-2, plan: pro, account: other}, expect: {allowed: false}}
  - tables: {customers: {acme: {plan: pro}}}
  - {attributes: {api_key: key-2}, expect: {allowed: true, remaining: 97}}
  - tables: {customers: {acme: {plan: pro, quota: 5k}}}
  - {attributes: {api_key: key-1}, expect: {remaining: 4996}}
  - tables: {customers: {acme: null}}
  - {attributes: {api_key: key-1}, expect: {allowed: false, rules: [{limit: 2, used: 4}]}}
