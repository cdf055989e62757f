# Build the Dockerfile, and push the image to a registry that your cluster can reach.
image:
  repository: ration
  tag: ""  # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

# As text: --set-file policy=policy.yaml. The pods follow a change without a restart.
policy: |
  rules:
    - name: default
      key: [key, user, ip]
      limit: 100/min
# Further text files beside the policy, by name, such as lookups.
files: {}

# More than one needs Redis.
replicaCount: 1

redis:
  url: ""
  existingSecret: ""  # or a Secret with the key "url"

# Without Redis, use is kept in a state file on this volume, which outlasts the release.
persistence:
  enabled: true  # if false, every restart forgets all use
  size: 1Gi
  storageClass: ""  # a block volume, as SQLite cannot work over NFS

# A token that is left empty is made at random, once. That takes helm install or upgrade, so give
# both to tools that only render the chart, such as Argo CD.
auth:
  token: ""
  adminToken: ""
  existingSecret: ""  # or a Secret with the keys "token" and "admin-token"

# The certificate is read only at a start, so restart the pods when it is renewed.
tls:
  existingSecret: ""  # of the type kubernetes.io/tls, to turn on TLS

listeners:
  address: 0.0.0.0  # "[::]" in a cluster with IPv6
  resp: false  # the Redis protocol, on port 6380
  grpc: false  # Envoy's rate limit service, on port 8081

# The cap on counters. Give the pod 1.25 times this, and more for connections and tables.
memory: 256MiB
# A CPU limit sets the number of threads. Without one there is a thread for each of the node's cores.
resources:
  requests: {cpu: 100m, memory: 512Mi}

# A new pod gets requests once /readyz passes, and keeps them for as long as it answers. Pods lose
# Redis together: if they then left the Service, callers would fail open where a rule says to deny.
probes:
  startup: {path: /readyz, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 150}
  readiness: {path: /healthz, periodSeconds: 5, timeoutSeconds: 2, failureThreshold: 3}
  liveness: {path: /healthz, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}

# A stop waits up to 60 seconds for held replies, and then saves.
terminationGracePeriodSeconds: 90

podDisruptionBudget:
  enabled: true

# For the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
  tlsConfig: {}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
