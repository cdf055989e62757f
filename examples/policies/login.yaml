# Login and password reset. Check before trying the password, so that parallel guesses all count,
# and settle for a cost of 0 when it was right, so that only failures do.
#
# Send `device` only from a cookie that you signed for this user at an earlier login. A known
# device has a counter of its own, which nobody else can use up.
attributes:
  user: {fold: true} # "Ann" and " ann" are one account; for email addresses, use format: email
  device: {secret: true}

rules:
  # One address guessing at one account. The block falls on the pair, never on the account.
  - name: login
    match: &new-device {action: login, device: ""}
    key: [user, ip]
    algorithm: sliding_log
    limit: 5/15min
    reserve: true
    block_for: [30min, 3h, 1d]
    message: &wait Too many attempts. Try again later.

  # One address trying a few passwords on many accounts. After a login that succeeds, refund this
  # rule, so that an office's own people do not use it up.
  - name: login-spray
    match: *new-device
    key: [ip]
    algorithm: distinct
    of: user
    limit: 20/h
    block_for: [15min, 3h, 1d]
    message: *wait

  # All guesses from one address.
  - name: login-address
    match: *new-device
    key: [ip]
    algorithm: sliding_log
    limit: 100/h
    reserve: true
    message: *wait

  # Many addresses trying one account. One address alone gets at most 20 an hour, so cannot fill it.
  - name: login-account
    match: *new-device
    key: [user]
    algorithm: sliding_log
    limit: 50/h
    reserve: true
    degrade_at: 20% # ask for a CAPTCHA
    message: *wait

  - name: login-device
    match: {action: login, device: "*"}
    key: [user, device]
    algorithm: sliding_log
    limit: 5/15min
    reserve: true
    message: *wait

  # Reset mails are never given back. Anybody can use up a user's three, so keep the links that were
  # already sent valid for over an hour.
  - name: reset-account
    match: {action: reset}
    key: [user]
    algorithm: sliding_log
    limit: 3/h
    message: Use the link that we have already sent, or try again later.

  - name: reset-address
    match: {action: reset}
    key: [ip]
    algorithm: sliding_log
    limit: 10/h
    message: *wait

  # A missing or mistyped action would otherwise match no rule, and pass.
  - name: unknown-action
    except: {action: [login, reset]}
    limit: 0/s
