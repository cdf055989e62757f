rules:
  - {name: tokens, match: {r: tokens}, limit: 100/400d, reserve: true}
  - {name: shares, match: {r: shares}, limit: 100/400d, fair_by: tenant}
  - {name: slots, match: {r: slots}, algorithm: concurrency, limit: 2, fair_by: tenant}
  - {name: values, match: {r: values}, algorithm: distinct, of: user, limit: 1/h}
  - {name: paused, match: {r: paused}, algorithm: sliding_log, limit: 1/h}
  - {name: grows, match: {r: grows}, limit: 1/s, block_for: [1s, 5h]}
