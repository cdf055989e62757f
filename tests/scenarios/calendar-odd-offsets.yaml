policy:
  rules:
    - {name: kathmandu, algorithm: fixed_window, limit: 1/day, timezone: Asia/Kathmandu}
    - {name: lord-howe, algorithm: fixed_window, limit: 1/day, timezone: Australia/Lord_Howe}
    - {name: apia, algorithm: fixed_window, limit: 1/day, timezone: Pacific/Apia}
    - {name: havana, algorithm: fixed_window, limit: 1/month, timezone: America/Havana}
    - {name: warsaw, algorithm: fixed_window, limit: 1/day, timezone: Europe/Warsaw}
steps:
  # Samoa had no 30 December 2011.
  - {time: 2011-12-29T23:00:00-10:00, rules: [apia], expect: {reset_after: 3600}}
  - {time: 2011-12-31T00:00:00+14:00, rules: [apia], expect: {allowed: true, reset_after: 86400}}
  # The month, too, ends at the first of two midnights.
  - {time: 2020-10-31T23:00:00-04:00, rules: [havana], expect: {reset_after: 3600}}
  # Midnight is at 18:15 UTC.
  - {time: 2026-01-01T18:00:00Z, rules: [kathmandu], expect: {reset_after: 900}}
  # Clocks go back by half an hour.
  - {time: 2026-04-05T00:00:00+11:00, rules: [lord-howe], expect: {reset_after: 88200}}
  # Summer time still ends after 32-bit time does.
  - {time: 2040-10-28T00:00:00+02:00, rules: [warsaw], expect: {reset_after: 90000}}
