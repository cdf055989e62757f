policy: sms-budget.yaml
steps:
  # One number gets five messages an hour from a tenant.
  - {time: 2027-03-30T12:00:00Z, attributes: &sms {tenant: initech, number: "+37255500001", cents: 8}, repeat: 5, expect: {allowed: true}}
  - {attributes: *sms, expect: {denied_by: [recipient], retry_after: 1h}}
  - {attributes: &acme {<<: *sms, tenant: acme}, expect: {allowed: true}}

  # Other countries are refused, and so is a request with no number.
  - {attributes: {<<: *sms, number: "+88200000000"}, expect: {denied_by: [destination], retry_after: null}}
  - {attributes: {tenant: initech, cents: 8}, expect: {denied_by: [destination]}}

  # A tenant stops at its 500 cents, and its denied messages take nothing from the others.
  - {attributes: {<<: *sms, number: "+37255500002", cents: 460}, expect: {allowed: true, remaining: 0}}
  - {attributes: &next {<<: *sms, number: "+37255500003"}, repeat: 50, expect: {denied_by: [tenant], retry_after: 12h}}
  - {op: peek, rules: [overall], attributes: *acme, expect: {remaining: 99492}}

  # The overall budget holds to the cent, for a new tenant or none, until the month turns.
  - {time: 2027-03-31T12:00:00Z, op: charge, rules: [overall], attributes: {cents: 99484}}
  - {attributes: {<<: *next, cents: 9}, expect: {denied_by: [overall]}}
  - {attributes: *next, expect: {allowed: true, remaining: 0}}
  - {attributes: {<<: *next, tenant: brand-new}, expect: {denied_by: [overall], retry_after: 12h}}
  - {attributes: {number: "+37255500003", cents: 1}, expect: {denied_by: [overall]}}
  - {time: 2027-04-01T00:00:00Z, attributes: *next, expect: {allowed: true}}

  # A message that was not sent goes back to the day on which it was charged, and frees nothing of the next.
  - {time: 2027-04-01T23:59:00Z, attributes: {<<: *next, cents: 400}, expect: {ticket: 10}}
  - {time: 2027-04-02T00:01:00Z, attributes: {<<: *next, cents: 500}, expect: {allowed: true}}
  - {op: settle, ticket: 10, attributes: {cents: 0}, expect: {rules: [{used: 500}, {used: 508}]}}
  - {attributes: *next, expect: {denied_by: [tenant]}}
