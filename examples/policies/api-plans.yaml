# API plans: a rate and a monthly quota for each account. Serve it with --state or --redis.
attributes:
  api_key: {header: X-API-Key, secret: true}
  # Limits follow the account, so a second key or a rotated one brings no new quota.
  account: {table: keys, by: api_key}
  plan: {table: customers, by: account, default: free, fold: true}
  quota: {table: customers, by: account}
  renews: {table: customers, by: account}

rules:
  # A missing or invented key has no account, and gets no counter of its own.
  - name: anonymous
    match: {account: ""}
    except: {method: OPTIONS}
    key: [ip]
    limit: 30/min

  # A browser sends no key with a CORS preflight, so these must keep up with the fastest plan.
  - name: preflights
    match: {account: "", method: OPTIONS}
    key: [ip]
    limit: 100/s
    burst: 200

  # A rule's own terms are the free plan's, so a mistyped plan gives nothing away.
  - name: rate
    match: {account: "*"}
    key: [account]
    limit: 5/s
    burst: 10
    tiers:
      - {match: {plan: pro}, limit: 100/s, burst: 200}
      - {match: {plan: internal}, limit: unlimited}

  - name: monthly
    match: {account: "*"}
    key: [account]
    algorithm: fixed_window
    limit: 10k/month
    limit_from: quota
    anchor: renews
    tiers:
      - {match: {plan: pro}, limit: 1M/month, soft: true}
      - {match: {plan: internal}, limit: unlimited}
    history: 13
    notify_at: [80%, 100%]
    durable: true
    message: Your monthly quota is used up. Upgrade your plan, or wait until it renews.
