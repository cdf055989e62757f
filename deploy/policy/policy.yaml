# The policy of compose.yaml. The server follows changes to this folder.
version: 1

rules:
  # A caller is whichever of these attributes a request has.
  - name: default
    key: [key, user, ip]
    limit: 100/min
