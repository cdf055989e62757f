policy:
  rules:
    - name: api
      key: [account]
      limit: 100/day
      tiers:
        - {match: {account: a, plan: pro}, limit: 1/day}
        - {match: {account: "b*"}, limit: 2/day}
        - {match: {account: [a, b, c]}, limit: 3/day}
        - {match: {plan: pro}, limit: 4/day}
        - {match: {account: d}, limit: 5/day}
        - {match: {account: e}, limit: 6/day}
        - {match: {account: ""}, limit: 7/day}
        - {match: {path: /free}, limit: 800/day}
        - {match: {path: /paid/../free}, limit: 9/day}
        - {match: {path: /other}, limit: 10/day}
steps:
  - {op: peek, attributes: {account: a, plan: pro}, expect: {remaining: 1}}
  - {op: peek, attributes: {account: b}, expect: {remaining: 2}}
  - {op: peek, attributes: {account: c, plan: pro}, expect: {remaining: 3}}
  - {op: peek, attributes: {account: d, plan: pro}, expect: {remaining: 4}}
  - {op: peek, attributes: {account: e}, expect: {remaining: 6}}
  - {op: peek, expect: {remaining: 7}}
  - {op: peek, attributes: {account: z}, expect: {remaining: 100}}
  - {op: peek, attributes: {account: z, path: /free}, expect: {remaining: 800}}
  - {op: peek, attributes: {account: z, path: /x/../free}, expect: {remaining: 100}}
