remember_for: 400d
rules:
  - {name: rate, key: [account], limit: 1/s, tiers: [{match: {account: acme}, limit: 10/100d}]}
  - {name: yearly, key: [account], algorithm: fixed_window, limit: 10/year, history: 2,
     notify_at: [50%, 100%]}
