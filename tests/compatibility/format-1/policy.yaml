# The policy under which the data in this folder was written. Never change these files.
attributes:
  user: {fold: true}
rules:
  - {name: token, key: [user], limit: 10/100d, durable: true}
  - {name: wide, key: [user], limit: 10/100d, burst: 10M, durable: true}
  - {name: leaky, key: [ip], algorithm: leaky_bucket, limit: 10/100d, durable: true}
  - {name: fixed, key: [host, path], algorithm: fixed_window, limit: 10/100d, durable: true}
  - {name: month, algorithm: fixed_window, limit: 10/month, timezone: "+02:00", durable: true}
  - {name: log, key: [user], algorithm: sliding_log, limit: 10/100d, durable: true}
  - {name: sliding, key: [user], algorithm: sliding_window, limit: 10/100d, durable: true}
  - {name: slots, key: [user], algorithm: concurrency, limit: 10, hold_for: 50d, durable: true}
  - {name: block, key: [user], limit: 1/100d, block_for: 200d, durable: true}
