policy: model-tokens.yaml
steps:
  # Estimated at 40,000, so a second such call must wait while the first runs.
  - {attributes: &call {account: acme, tokens: 40000}, expect: {ticket: 1}}
  - {attributes: *call, expect: {denied_by: [tokens], retry_after: 20}}

  # It took 10,000. Settling makes room, and leaves the count of requests alone.
  - {op: settle, ticket: 1, attributes: {tokens: 10000}, expect: {remaining: 50000}}
  - {attributes: *call, expect: {rules: [{remaining: 58}, {remaining: 10000}, {remaining: 150000}]}}

  # That one took 70,000. The rest overdraws, and the debt is waited off.
  - {op: settle, ticket: 2, attributes: {tokens: 70000}, expect: {remaining: 0}}
  - {attributes: {account: acme, tokens: 1000}, expect: {denied_by: [tokens], retry_after: 21}}
  - {attributes: {account: initech, tokens: 60001}, expect: {allowed: false, retry_after: null}}

  # Accounts within their own limits still share the provider's.
  - {attributes: {account: initech, tokens: 60000}, expect: {allowed: true}}
  - {attributes: {account: globex, tokens: 60000}, expect: {allowed: true}}
  - {attributes: {account: hooli, tokens: 40000}, expect: {denied_by: [provider], retry_after: 3}}

  - {time: 21, attributes: {account: acme, tokens: 1000}, expect: {allowed: true}}

  # A long stream's estimate has drained by the time that it ends, so settling frees nobody's tokens.
  - {time: 1000, attributes: &full {account: acme, tokens: 60000}, expect: {ticket: 6}}
  - {time: 1060, attributes: *full, expect: {allowed: true}}
  - {op: settle, ticket: 6, attributes: {tokens: 1000}, expect: {allowed: true}}
  - {attributes: {account: acme, tokens: 1000}, expect: {denied_by: [tokens], retry_after: 1}}
