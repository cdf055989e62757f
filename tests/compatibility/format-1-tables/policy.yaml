attributes:
  api_key: {secret: true}
  account: {table: keys, by: api_key, fold: true}
  quota: {table: customers, by: account}
  seats: {table: offices, by: ip}
rules:
  - {name: customer, key: [account], limit: 1/day, limit_from: quota}
  - {name: office, key: [ip], limit: 1/day, limit_from: seats}
