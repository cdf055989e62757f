# promtool test rules alerts_test.yml
# In each case the first series should alert, and the healthy ones after them should not.
rule_files: [../../examples/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="ration",instance="a"}', values: 0x30}
      - {series: 'up{job="ration",instance="b"}', values: 1x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: RationDown
        exp_alerts:
          - exp_labels: {severity: "critical", job: "ration", instance: "a"}
            exp_annotations: {summary: "a does not answer."}

  - interval: 1m
    input_series:
      - {series: 'ration_store_up{instance="a",store="redis"}', values: 0x30}
      - {series: 'ration_store_up{instance="a",store="memory"}', values: 1x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: RationStoreDown
        exp_alerts:
          - exp_labels: {severity: "critical", instance: "a", store: "redis"}
            exp_annotations: {summary: "a cannot use its redis store, so on_store_error decides."}

  - interval: 1m
    input_series:
      - {series: 'ration_fallbacks_total{instance="a"}', values: 0+50x30}
      - {series: 'ration_operations_total{instance="a",op="check"}', values: 0+900x30}
      - {series: 'ration_operations_total{instance="a",op="peek"}', values: 0+100x30}
      - {series: 'ration_fallbacks_total{instance="b"}', values: 0+1x30}
      - {series: 'ration_operations_total{instance="b",op="check"}', values: 0+900x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: RationFallingBack
        exp_alerts:
          - exp_labels: {severity: "warning", instance: "a"}
            exp_annotations: {summary: "On a, 5% of requests get no answer from the store in time."}

  - interval: 1m
    input_series:
      - {series: 'ration_last_reload_successful{instance="a"}', values: 0x30}
      - {series: 'ration_last_reload_successful{instance="b"}', values: 1x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: RationReloadFailed
        exp_alerts:
          - exp_labels: {severity: "warning", instance: "a"}
            exp_annotations: {summary: "a runs an old policy, as the new one has mistakes. The dashboard lists them."}

  - interval: 1m
    input_series:
      - {series: 'ration_policy_info{job="x",instance="a",hash="1"}', values: 1x30}
      - {series: 'ration_policy_info{job="x",instance="b",hash="2"}', values: 1x30}
      - {series: 'ration_policy_info{job="y",instance="c",hash="1"}', values: 1x30}
      - {series: 'ration_policy_info{job="y",instance="d",hash="1"}', values: 1x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: RationPoliciesDiffer
        exp_alerts:
          - exp_labels: {severity: "warning", job: "x"}
            exp_annotations: {summary: "The servers run 2 different policies."}

  - interval: 1m
    input_series:
      - {series: 'ration_memory_bytes{instance="a"}', values: 90x30}
      - {series: 'ration_memory_cap_bytes{instance="a"}', values: 100x30}
      - {series: 'ration_memory_bytes{instance="b"}', values: 70x30}
      - {series: 'ration_memory_cap_bytes{instance="b"}', values: 100x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: RationMemoryNearlyFull
        exp_alerts:
          - exp_labels: {severity: "warning", instance: "a"}
            exp_annotations: {summary: "a uses 90% of its --memory."}

  - interval: 1m
    input_series:
      - {series: 'ration_denials_total{instance="a",reason="capacity"}', values: 0+1x30}
      - {series: 'ration_denials_total{instance="b",reason="capacity"}', values: 7x30}
      - {series: 'ration_denials_total{instance="b",reason="limit"}', values: 0+9x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: RationOutOfMemory
        exp_alerts:
          - exp_labels: {severity: "critical", instance: "a", reason: "capacity"}
            exp_annotations: {summary: "a denies new clients for want of room. Raise --memory."}

  - interval: 1m
    input_series:
      - {series: 'ration_decisions_total{rule="api",outcome="denied"}', values: 0+300x30}
      - {series: 'ration_decisions_total{rule="api",outcome="allowed"}', values: 0+100x30}
      - {series: 'ration_decisions_total{rule="quiet",outcome="denied"}', values: 0+3x30}
      - {series: 'ration_decisions_total{rule="fine",outcome="denied"}', values: 0+100x30}
      - {series: 'ration_decisions_total{rule="fine",outcome="allowed"}', values: 0+300x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: RationRuleDeniesMost
        exp_alerts:
          - exp_labels: {severity: "warning", rule: "api"}
            exp_annotations: {summary: "The rule api denies 75% of its checks."}

  - interval: 1m
    input_series:
      - {series: 'ration_empty_keys_total{rule="api"}', values: 0+90x30}
      - {series: 'ration_decisions_total{rule="api",outcome="allowed"}', values: 0+100x30}
      - {series: 'ration_empty_keys_total{rule="fine"}', values: 0+5x30}
      - {series: 'ration_decisions_total{rule="fine",outcome="allowed"}', values: 0+100x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: RationKeysMissing
        exp_alerts:
          - exp_labels: {severity: "warning", rule: "api"}
            exp_annotations: {summary: "Most checks of the rule api lack a part of its key, and so share a counter."}

  - interval: 1m
    input_series:
      - {series: 'ration_rule_expired_tickets_total{rule="tokens",op="settle"}', values: 0+15x30}
      - {series: 'ration_rule_expired_tickets_total{rule="tokens",op="renew"}', values: 0+5x30}
      - {series: 'ration_decisions_total{rule="tokens",outcome="allowed"}', values: 0+100x30}
      - {series: 'ration_decisions_total{rule="tokens",outcome="denied"}', values: 0+900x30}
      - {series: 'ration_rule_expired_tickets_total{rule="fine",op="settle"}', values: 0+1x30}
      - {series: 'ration_decisions_total{rule="fine",outcome="allowed"}', values: 0+100x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: RationTicketsExpiring
        exp_alerts:
          - exp_labels: {severity: "warning", rule: "tokens"}
            exp_annotations: {summary: "20% of the tickets of the rule tokens are settled or renewed too late. Raise its hold_for."}

  - interval: 1m
    input_series:
      - {series: 'ration_limit_current{rule="db"}', values: 20x30}
      - {series: 'ration_limit_configured{rule="db"}', values: 100x30}
      - {series: 'ration_limit_current{rule="closed"}', values: 0x30}
      - {series: 'ration_limit_configured{rule="closed"}', values: 0x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: RationSheddingLoad
        exp_alerts:
          - exp_labels: {severity: "warning", rule: "db"}
            exp_annotations: {summary: "The adaptive rule db is down to 20% of its limit."}

  - interval: 1m
    input_series:
      - {series: 'ration_events_waiting{instance="a"}', values: 3x30}
      - {series: 'ration_webhook_failures_total{instance="a"}', values: 0+1x30}
      - {series: 'ration_events_waiting{instance="b"}', values: 3x30}
      - {series: 'ration_webhook_failures_total{instance="b"}', values: 7x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: RationWebhookFailing
        exp_alerts:
          - exp_labels: {severity: "warning", instance: "a"}
            exp_annotations: {summary: "On a, the webhook does not take its events."}

  - interval: 1m
    input_series:
      - {series: 'ration_decision_duration_seconds_bucket{instance="a",le="0.01"}', values: 0+90x30}
      - {series: 'ration_decision_duration_seconds_bucket{instance="a",le="0.05"}', values: 0+100x30}
      - {series: 'ration_decision_duration_seconds_bucket{instance="a",le="+Inf"}', values: 0+100x30}
      - {series: 'ration_decision_duration_seconds_bucket{instance="b",le="0.01"}', values: 0+100x30}
      - {series: 'ration_decision_duration_seconds_bucket{instance="b",le="0.05"}', values: 0+100x30}
      - {series: 'ration_decision_duration_seconds_bucket{instance="b",le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: RationSlow
        exp_alerts:
          - exp_labels: {severity: "warning", instance: "a"}
            exp_annotations: {summary: "On a, one decision in a hundred takes above 10 ms."}
