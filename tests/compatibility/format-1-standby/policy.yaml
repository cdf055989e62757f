rules: [{name: login, key: [user], limit: 1/day, block_for: 36500d}]
