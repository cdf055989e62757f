# Many tenants on one vendor's account. Check with an estimate in `tokens`, and settle the ticket with
# the true count. If the vendor answers 429 all the same, pause the rule for its Retry-After.
attributes:
  plan: {lookup: {acme: pro}, by: tenant, default: free}

rules:
  # Keep the rate and the burst a little under the vendor's, as calls take a moment to reach it.
  # The burst must hold the estimates of all calls that are under way, or some of the rate goes unused.
  - name: vendor
    limit: 60k/min
    burst: 60k
    cost: tokens
    reserve: true
    fair_by: tenant
    tiers:
      - {match: {plan: pro}, weight: 2}
    message: The vendor is busy. Try again shortly.
