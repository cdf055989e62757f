# The policy of ration.service, which follows changes to this file.
# Check it with "ration lint /etc/ration/policy.yaml". The format is in ration-policy(5), and
# /usr/share/doc/ration/examples/policies has more to start from.
version: 1

rules:
  # Sixty requests at once for each caller, then one a second. Try it: ration check user=ann
  # A caller is whichever of these attributes a request has; proxies send ip.
  - name: default
    key: [key, user, ip]
    limit: 60/min
