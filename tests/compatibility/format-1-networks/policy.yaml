rules:
  - {name: visits, key: [ip], limit: 10/day}
  - {name: login, key: [user, ip], limit: 10/day}
