# An SMS budget for each tenant and overall. Serve it with --state or --redis.
# It counts money, as prices differ by length and country: send the whole message's price, rounded
# up, as `cents`. A request without it is an error. Then settle the ticket with the provider's price.
attributes:
  number: {format: phone, secret: true} # with its country code; spaces and dashes do not matter
  size: {lookup: {acme: large}, by: tenant, default: small}

rules:
  # Toll fraud sends to expensive numbers far away. List where your users are.
  - name: destination
    except: {number: ["+372*", "+358*"]}
    limit: 0/s
    message: We do not send messages to this country.

  # Keyed by the tenant too, so that one tenant cannot keep another's codes from a number.
  - name: recipient
    key: [tenant, number]
    algorithm: sliding_log
    limit: 5/h
    cost: 1

  # In 31 days even a large tenant spends less than the overall budget.
  - name: tenant
    key: [tenant]
    algorithm: fixed_window
    limit: 500/day
    cost: cents
    reserve: true
    tiers:
      - {match: {size: large}, limit: 2000/day}
    durable: true
    on_store_error: deny
    message: Today's SMS budget is used up.

  # The cap on the bill. Give it the time zone in which the provider's month turns.
  - name: overall
    algorithm: fixed_window
    limit: 100_000/month
    timezone: UTC
    cost: cents
    reserve: true
    durable: true # a crash forgets nothing
    on_store_error: deny # what cannot be recorded is not sent
    message: SMS is paused until next month.
