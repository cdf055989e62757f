# Clients come to port 8080, the app is on 3000, and Ration on 7429. forwardAuth cannot fail open,
# and keeps only two idle connections, so it asks through a router of Traefik's own.
http:
  routers:
    app:
      entryPoints: [web]
      rule: PathPrefix(`/`)
      middlewares: [ration]
      service: app
    ration:
      entryPoints: [ration]
      rule: Path(`/v1/auth`)
      middlewares:
        - ration-token
        - ration-down  # Fail open. Remove this line to fail closed.
        - ration-cors
      service: ration

  middlewares:
    ration:
      forwardAuth:
        address: http://127.0.0.1:7431/v1/auth
        trustForwardHeader: false
        authResponseHeaders: [Ration-Degraded]
        maxResponseBodySize: 65536
    ration-token:
      headers:
        customRequestHeaders: {Ration-Token: ""}  # Ration's --token, if it has one
    ration-cors:
      headers:
        accessControlAllowOriginList: [https://app.example]  # CORS: the sites whose scripts may read a denial.
        accessControlExposeHeaders: [Retry-After, RateLimit, RateLimit-Policy]
    ration-down:
      errors:
        status: ["502", "504"]
        statusRewrites: {"502": 200, "504": 200}
        service: ping@internal

  services:
    app:
      loadBalancer:
        servers: [{url: "http://127.0.0.1:3000"}]
    ration:
      loadBalancer:
        servers: [{url: "http://127.0.0.1:7429"}]
        serversTransport: ration

  serversTransports:
    ration:
      # If the policy delays, add its longest delay to the second. forwardAuth gives up after 30s.
      forwardingTimeouts: {dialTimeout: 250ms, responseHeaderTimeout: 700ms}
