# Every field and word of a policy and of a scenario file, but `geoip`, which needs a database.
policy:
  version: 1
  remember_for: 2h
  trusted_proxies: [127.0.0.0/8]
  attributes:
    api_key: {header: X-API-Key, secret: true}
    user: {cookie: user, fold: true}
    tokens: {query: tokens, default: 2}
    plan: {lookup: {key-1: pro}, by: api_key, default: free}
    team: {table: users, by: user, column: group}
    ip: {ipv6_prefix: 56}
  rules:
    - name: api
      match: {path: /api/*}
      except: {ip: 10.0.0.0/8}
      key: [user]
      algorithm: token_bucket
      limit: 1/day
      burst: 2
      cost: tokens
      tiers:
        - {match: {plan: pro}, limit: 100/day, burst: 200, cost: 1}
        - {match: {plan: staff}, limit: unlimited}
      max_delay: 1s
      degrade_at: 80%
      block_for: 3d
      message: Slow down.
      on_full: deny
      sharing: exact
      on_store_error: local
      durable: true
    - {name: month, match: {x: y}, algorithm: fixed_window, limit: 1/month, timezone: "+02:00",
       sharing: lease, on_full: allow, on_store_error: allow}
    - {name: leaky, match: {x: y}, algorithm: leaky_bucket, limit: 1/s, sharing: local}
    - {name: log, match: {x: y}, algorithm: sliding_log, limit: 1/s, on_store_error: deny}
    - {name: sliding, match: {x: y}, algorithm: sliding_window, limit: 1/s, shadow: true}
    - {name: slots, match: {job: "*"}, algorithm: concurrency, limit: 4, hold_for: 30s,
       adaptive: {min: 1, target_latency: 200ms}}
    - {name: plan, match: {account: "*"}, key: [account], algorithm: fixed_window, limit: 1/year,
       limit_from: quota, anchor: renews, soft: true, history: 1, notify_at: [100%],
       tiers: [{match: {account: none}, limit: 0/year, soft: false}]}
    - {name: sized, match: {x: y}, limit: 1/s, burst_from: size}
    - {name: vendor, match: {tenant: "*"}, limit: 10/day, reserve: true, fair_by: tenant, weight: 2}
    - {name: spray, match: {who: "*"}, algorithm: distinct, of: who, limit: 1/s, block_for: [1min, 1h],
       forgive_after: 2h}
tables: {users: {ann: {group: a}}}
steps:
  - time: 0
    op: check
    attributes: {user: ann, path: /api/a}
    expect: {allowed: true, remaining: 0, delay: 0, degraded: true, shadow_denied_by: []}
  - attributes: {user: ann, path: /api/a}
    expect:
      {reason: limit, message: Slow down., denied_by: [api], retry_after: 3d, reset_after: 3d,
       rules: [{name: api, limit: 1, remaining: 0, retry_after: 3d, reset_after: 3d}]}
  - {op: peek, attributes: {user: ann, path: /api/a}, repeat: 2, expect: {reason: blocked}}
  - {op: reset, attributes: {user: ann, path: /api/a}, rules: [api], expect: {remaining: 2}}
  - {op: charge, attributes: {user: ann, path: /api/a}, expect: {remaining: 0}}
  - {op: refund, attributes: {user: ann, path: /api/a}, expect: {remaining: 2}}
  - {attributes: {job: a}, cost: 3, expect: {ticket: 1, remaining: 1}}
  - {op: release, ticket: 1, expect: {remaining: 4}}
  - {op: report, attributes: {job: a}, latency: 0.1, ok: true, expect: {allowed: true}}
  - {attributes: &plan {account: a, quota: 2, renews: 1970-02-01}, cost: 3, idempotency_key: k,
     expect: {degraded: true, events: [{rule: plan, share: 100%}], rules: [{limit: 2, used: 3, reset_after: 31d}]}}
  - {attributes: *plan, cost: 3, idempotency_key: k, expect: {repeated: true}}
  - {attributes: {tenant: a}, cost: 4, expect: {ticket: 2}}
  - {op: renew, ticket: 2, expect: {allowed: true}}
  - {op: settle, ticket: 2, cost: 1, expect: {remaining: 9}}
  - {op: settle, ticket: 2, cost: 1, expect: {reason: expired}}
  - {op: pause, attributes: {tenant: a}, rules: [vendor], duration: 1min}
  - {attributes: {tenant: a}, expect: {reason: paused}}
  - {attributes: {who: a}, repeat: 2, expect: {allowed: true}}
  - {attributes: {who: b}, expect: {retry_after: 1min}}
  - {tables: {users: {ann: null}}}
  - {time: 2027-01-01T00:00:00Z, policy: {rules: []}}
