policy:
  rules: [{name: tokens, key: [plan], limit: 60k/min, reserve: true, tiers: [&pro {match: {plan: pro}, limit: 240/d}]}]
steps:
  - {time: 0, attributes: {plan: pro}, cost: 100, expect: {ticket: 1}}
  - {cost: 60000, expect: {ticket: 2}}

  # A ticket knows its tier wherever that has moved.
  - policy: &moved
      rules: [{name: tokens, key: [plan], limit: 60k/min, reserve: true, tiers: [{match: {plan: x}, limit: 1M/s}, *pro]}]
  - {op: settle, ticket: 1, cost: 200, expect: {rules: [{limit: 240, used: 200}]}}

  # What was charged where the rule did not reserve is not given back.
  - policy: {rules: [{name: tokens, key: [plan], limit: 60k/min}]}
  - {time: 30, cost: 30000, expect: {allowed: true}}
  - policy: *moved
  - {op: settle, ticket: 2, cost: 0, expect: {rules: [{used: 30000}]}}
