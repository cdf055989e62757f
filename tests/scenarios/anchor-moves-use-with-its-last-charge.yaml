policy:
  rules: [{name: monthly, key: [account], algorithm: fixed_window, limit: 10/month, anchor: renews}]
steps:
  - {time: 2027-03-20T12:00:00Z, attributes: {account: a}, cost: 6, expect: {remaining: 4, reset_after: 993600}}
  # The last charge lies in March 15 to April 15.
  - {attributes: &mid {account: a, renews: 2026-01-15}, expect: {remaining: 3, reset_after: 2203200}}
  - {time: 2027-04-10T00:00:00Z, attributes: *mid, cost: 4, expect: {allowed: false, retry_after: 432000}}
  # It does not lie in April 5 to May 5.
  - {attributes: &early {account: a, renews: 1799107200}, cost: 10, expect: {allowed: true, reset_after: 2160000}}
  # A denied check moves the use too, so that it outlasts its old window.
  - {attributes: &late {account: a, renews: 2027-04-09}, expect: {allowed: false, retry_after: 2505600}}
  - {time: 2027-05-07T00:00:00Z, attributes: *late, expect: {allowed: false, retry_after: 172800}}
  - {time: 2027-05-09T00:00:00Z, attributes: *late, expect: {allowed: true, rules: [{used: 1}]}}
