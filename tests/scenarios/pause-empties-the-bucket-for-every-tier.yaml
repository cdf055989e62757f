policy:
  rules:
    - {name: vendor, limit: 10/s, burst: 100, block_for: 1min, tiers: [{match: {work: batch}, burst: 10}]}
steps:
  - {time: 0, op: pause, rules: [vendor], attributes: {work: batch}, duration: 5}
  - {time: 5, attributes: {work: batch}, expect: {allowed: false, retry_after: 0.1}}
  # It is nobody's fault that the bucket is empty, so no block starts.
  - {expect: {reason: limit, retry_after: 0.1}}
  - {time: 6, repeat: 10, expect: {allowed: true}}
  - {expect: {reason: limit, retry_after: 0.1}}
  - {time: 30, repeat: 100, expect: {allowed: true}}
  - {expect: {retry_after: 1min}}
