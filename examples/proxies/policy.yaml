# ration serve examples/proxies/policy.yaml
trusted_proxies: [127.0.0.1]     # the proxies that ask, and any load balancer in front of them
attributes:
  api_key: {header: X-API-Key, secret: true}   # or header: Authorization, for bearer tokens
  # ip: {header: CF-Connecting-IP}             # if only Cloudflare can reach the proxy
rules:
  - name: visitor
    key: [ip]
    limit: 20/s
    burst: 100
  - name: api
    match: {path: /api/*}
    key: [api_key]
    limit: 600/min
    degrade_at: 80%
  - name: login
    match: {method: POST, path: [/login, /login.*]}   # Rails and others also serve /login.json
    key: [ip]
    algorithm: sliding_log
    limit: 5/15min
    message: Too many attempts. Try again later.
