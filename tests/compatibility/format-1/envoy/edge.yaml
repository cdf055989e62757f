domain: edge
descriptors:
  - key: user
    rate_limit: {unit: year, requests_per_unit: 10}
