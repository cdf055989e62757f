# Tokens a minute for a language model. The true count is known only afterwards, so check with an
# estimate in `tokens`, and then settle the ticket with the true count.
# Work the estimate out yourself, as the prompt plus the most output that you allow: a client's own
# figure would let it start many large calls at once.
rules:
  - name: requests
    key: [account]
    limit: 60/min
    cost: 1

  # An estimate above the burst, which is 60k here, never fits.
  - name: tokens
    key: [account]
    limit: 60k/min
    cost: tokens
    reserve: true

  # For a provider that allows 1M a minute: a bucket admits its rate plus its burst.
  - name: provider
    limit: 800k/min
    burst: 200k
    cost: tokens
    reserve: true
    message: The model is busy. Try again shortly.
