# On 1 November 2020 Havana goes from 01:00 back to 00:00. The day starts at the first midnight.
policy: {rules: [{name: r, algorithm: fixed_window, limit: 1/day, timezone: America/Havana}]}
steps:
  - {time: 2020-10-31T23:59:59-04:00, expect: {allowed: true, reset_after: 1}}
  - {time: 2020-11-01T00:00:00-04:00, expect: {allowed: true, reset_after: 90000}}
  - {time: 2020-11-01T00:00:00-05:00, expect: {allowed: false, retry_after: 86400}}
  - {time: 2020-11-02T00:00:00-05:00, expect: {allowed: true, reset_after: 86400}}
