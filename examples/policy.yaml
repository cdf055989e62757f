# A small policy to try: scripts/run serves it, and policy.test.yaml tests it.
# Every rule that matches a request applies. If one denies, none is charged.
attributes:
  plan: {lookup: {pat: pro}, by: user, default: free}

rules:
  # Five requests at once for each user, then one every twelve seconds.
  - name: per-user
    key: [user]
    limit: 5/min
    tiers:
      - {match: {plan: pro}, limit: 100/min}

  # Three login attempts in any quarter of an hour. A fourth blocks the user for an hour.
  - name: login
    match: {action: login}
    key: [user]
    algorithm: sliding_log
    limit: 3/15min
    block_for: 1h
    message: Too many attempts. Try again later.

  # With no key, everybody shares one counter.
  - name: overall
    limit: 1000/s
