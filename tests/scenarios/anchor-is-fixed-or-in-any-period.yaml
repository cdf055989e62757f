policy:
  rules:
    - {name: shift, match: {of: shift}, algorithm: fixed_window, limit: 1/8h, anchor: "2030-01-01T06:00:00Z"}
    - {name: daily, match: {of: day}, algorithm: fixed_window, limit: 1/day, timezone: Europe/Berlin, anchor: "2027-01-01T09:00:00+01:00"}
steps:
  - {time: 2027-03-27T13:00:00Z, attributes: {of: shift}, expect: {allowed: true, reset_after: 3600}}
  - {attributes: {of: day}, expect: {allowed: true, reset_after: 64800}}   # summer time starts
  - {time: 2027-03-27T14:00:00Z, attributes: {of: shift}, expect: {allowed: true, reset_after: 28800}}
