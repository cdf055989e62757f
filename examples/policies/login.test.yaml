policy: login.yaml
steps:
  # A login that succeeds costs nothing.
  - {attributes: &ann {action: login, user: ann, ip: 192.0.2.1}, expect: {remaining: 4}}
  - {op: settle, ticket: 1, cost: 0, expect: {remaining: 5}}
  - {op: refund, rules: [login-spray], attributes: *ann, expect: {remaining: 20}}

  # A sixth guess blocks the guesser, however the name is spelled. Ann still gets in.
  - {attributes: &guess {action: login, user: ann, ip: 203.0.113.1}, repeat: 5, expect: {allowed: true}}
  - {attributes: {<<: *guess, user: " ANN"}, expect: {denied_by: [login], retry_after: 30min}}
  - {attributes: *guess, repeat: 100, expect: {reason: blocked}}
  - {attributes: *ann, expect: {ticket: 7, degraded: false}}
  - {op: settle, ticket: 7, cost: 0}

  # Many addresses meet a CAPTCHA from the tenth guess, and get 50 guesses in all.
  - {attributes: {<<: *guess, ip: 203.0.113.2}, repeat: 4, expect: {degraded: false}}
  - {attributes: {<<: *guess, ip: 203.0.113.2}, expect: {degraded: true}}
  - {attributes: {<<: *guess, ip: 203.0.113.3}, repeat: 5, expect: {degraded: true}}
  - {attributes: {<<: *guess, ip: 203.0.113.4}, repeat: 5, expect: {degraded: true}}
  - {attributes: {<<: *guess, ip: 203.0.113.5}, repeat: 5, expect: {degraded: true}}
  - {attributes: {<<: *guess, ip: 203.0.113.6}, repeat: 5, expect: {degraded: true}}
  - {attributes: {<<: *guess, ip: 203.0.113.7}, repeat: 5, expect: {degraded: true}}
  - {attributes: {<<: *guess, ip: 203.0.113.8}, repeat: 5, expect: {degraded: true}}
  - {attributes: {<<: *guess, ip: 203.0.113.9}, repeat: 5, expect: {degraded: true}}
  - {attributes: {<<: *guess, ip: 203.0.113.10}, repeat: 5, expect: {degraded: true}}
  - {attributes: {<<: *guess, ip: 203.0.113.11}, expect: {denied_by: [login-account]}}

  # That shuts out Ann's new devices, but not a known one, even at the guesser's address.
  - {attributes: *ann, expect: {denied_by: [login-account], retry_after: 1h}}
  - {attributes: {<<: *guess, device: laptop-7f3a}, expect: {allowed: true, degraded: false}}

  # An address that has failed 100 times cannot move on to another account, or within its /64.
  - {op: charge, rules: [login-address], cost: 100, attributes: {action: login, ip: "2001:db8::1"}}
  - {attributes: {action: login, user: bob, ip: "2001:db8::2"}, expect: {denied_by: [login-address]}}

  # Three reset mails an hour, from wherever they are asked for. They do not stop a login.
  - {attributes: {action: reset, user: bob, ip: 203.0.113.1}, repeat: 3, expect: {allowed: true}}
  - {attributes: {action: reset, user: bob, ip: 203.0.113.2}, expect: {denied_by: [reset-account]}}
  - {attributes: {action: login, user: bob, ip: 192.0.2.2}, expect: {allowed: true}}

  - {attributes: {user: bob, ip: 192.0.2.2}, expect: {denied_by: [unknown-action]}}

  # The guesser who comes back is blocked for longer.
  - {time: 7200, attributes: *guess, repeat: 5, expect: {allowed: true}}
  - {attributes: *guess, expect: {denied_by: [login], retry_after: 3h}}

  # One address gets 20 accounts, however few guesses it makes at each.
  - {attributes: {<<: &spray {action: login, ip: 198.51.100.1}, user: user1}}
  - {attributes: {<<: *spray, user: user2}}
  - {attributes: {<<: *spray, user: user3}}
  - {attributes: {<<: *spray, user: user4}}
  - {attributes: {<<: *spray, user: user5}}
  - {attributes: {<<: *spray, user: user6}}
  - {attributes: {<<: *spray, user: user7}}
  - {attributes: {<<: *spray, user: user8}}
  - {attributes: {<<: *spray, user: user9}}
  - {attributes: {<<: *spray, user: user10}}
  - {attributes: {<<: *spray, user: user11}}
  - {attributes: {<<: *spray, user: user12}}
  - {attributes: {<<: *spray, user: user13}}
  - {attributes: {<<: *spray, user: user14}}
  - {attributes: {<<: *spray, user: user15}}
  - {attributes: {<<: *spray, user: user16}}
  - {attributes: {<<: *spray, user: user17}}
  - {attributes: {<<: *spray, user: user18}}
  - {attributes: {<<: *spray, user: user19}}
  - {attributes: {<<: *spray, user: user20}}
  - {attributes: {<<: *spray, user: user20}, expect: {allowed: true}}
  - {attributes: {<<: *spray, user: user21}, expect: {denied_by: [login-spray], retry_after: 1h}}
  - {attributes: {<<: *spray, user: user1}, expect: {reason: blocked}}
