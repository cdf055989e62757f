# Alerts for Ration. List this file under rule_files, and scrape the admin listener as the job "ration".
groups:
  - name: ration
    rules:
      - alert: RationDown
        expr: up{job="ration"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: RationStoreDown
        expr: ration_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use its {{ $labels.store }} store, so on_store_error decides."

      - alert: RationFallingBack
        expr: rate(ration_fallbacks_total[5m]) / sum without (op) (rate(ration_operations_total[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "On {{ $labels.instance }}, {{ $value | humanizePercentage }} of requests get no answer from the store in time."

      - alert: RationReloadFailed
        expr: ration_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} runs an old policy, as the new one has mistakes. The dashboard lists them."

      - alert: RationPoliciesDiffer
        expr: count by (job) (count by (job, hash) (ration_policy_info)) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The servers run {{ $value }} different policies."

      - alert: RationMemoryNearlyFull
        expr: ration_memory_bytes / ration_memory_cap_bytes > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its --memory."

      - alert: RationOutOfMemory
        expr: rate(ration_denials_total{reason="capacity"}[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} denies new clients for want of room. Raise --memory."

      - alert: RationRuleDeniesMost
        expr: |
          sum by (job, rule) (rate(ration_decisions_total{outcome="denied"}[5m]))
            / sum by (job, rule) (rate(ration_decisions_total[5m])) > 0.5
          and sum by (job, rule) (rate(ration_decisions_total[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The rule {{ $labels.rule }} denies {{ $value | humanizePercentage }} of its checks."

      - alert: RationKeysMissing
        expr: |
          sum by (job, rule) (rate(ration_empty_keys_total[5m]))
            / sum by (job, rule) (rate(ration_decisions_total[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Most checks of the rule {{ $labels.rule }} lack a part of its key, and so share a counter."

      - alert: RationTicketsExpiring
        expr: |
          sum by (job, rule) (rate(ration_rule_expired_tickets_total[5m]))
            / sum by (job, rule) (rate(ration_decisions_total{outcome!="denied"}[5m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the tickets of the rule {{ $labels.rule }} are settled or renewed too late. Raise its hold_for."

      - alert: RationSheddingLoad
        expr: ration_limit_current / ration_limit_configured < 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The adaptive rule {{ $labels.rule }} is down to {{ $value | humanizePercentage }} of its limit."

      - alert: RationWebhookFailing
        expr: ration_events_waiting > 0 and increase(ration_webhook_failures_total[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "On {{ $labels.instance }}, the webhook does not take its events."

      - alert: RationSlow
        expr: histogram_quantile(0.99, rate(ration_decision_duration_seconds_bucket[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "On {{ $labels.instance }}, one decision in a hundred takes above 10 ms."
