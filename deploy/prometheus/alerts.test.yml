# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a busy, healthy desk with two reporters, one of which is replaced, and its own OMS
    interval: 1m
    input_series:
      - series: up{job="ordergate", instance="a"}
        values: 1x5 0 1x15
      - series: ordergate_server_up{server="nats"}
        values: 1x5 0 1x15
      - series: ordergate_replicas{service="guardrails"}
        values: 1x5 0 1x15
      - series: ordergate_replicas{service="gateway"}
        values: 0x20
      - series: ordergate_replicas{service="api"}
        values: 1x20
      - series: ordergate_config_errors
        values: 0x20
      - series: ordergate_halts{scope="everything", mode="halt"}
        values: 0x20
      - series: ordergate_uncertain_order_age_seconds
        values: 0x5 60 0x15
      - series: ordergate_reconciliation_breaks{account="default"}
        values: 0x20
      - series: ordergate_reconciliation_age_seconds{account="default"}
        values: 30x20
      - series: ordergate_pending_approval_age_seconds
        values: 0+60x10 0x10
      - series: ordergate_approvals_total{agent="scout", outcome="expired"}
        values: 7x20
      - series: ordergate_approvals_total{agent="scout", outcome="approved"}
        values: 0+5x20
      - series: ordergate_runs_total{agent="scout", status="completed", reason="none", instance="a"}
        values: 0+100x20
      - series: ordergate_runs_total{agent="scout", status="failed", reason="model_timeout", instance="a"}
        values: 40x4 42x15
      - series: ordergate_runs_total{agent="scout", status="failed", reason="model_timeout", instance="b"}
        values: 40x4 42 stale
      - series: ordergate_runs_total{agent="scout", status="failed", reason="model_timeout", instance="c"}
        values: _x7 42x13
      - series: ordergate_model_cost_usd_total{agent="scout", instance="a"}
        values: 900+2x20
      - series: ordergate_model_cost_usd_total{agent="scout", instance="b"}
        values: 900+2x20
      - series: ordergate_outbox_age_seconds
        values: 1x20
      - series: ordergate_unsent_order_age_seconds
        values: 1x20
      - series: ordergate_consumer_lag{stream="ORDERS", consumer="oms"}
        values: 0x5 3 0x15
      - series: ordergate_consumer_lag{stream="SIGNALS", consumer="guardrails"}
        values: 50x5 5000x2 50x12
      - series: ordergate_consumer_unacknowledged{stream="SIGNALS", consumer="guardrails"}
        values: 30x20
      - series: ordergate_dead_letters
        values: 4x20
      - series: ordergate_unsealed_record_age_seconds
        values: 1x20
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[20m])
        eval_time: 20m
        exp_samples: []

  - interval: 1m
    input_series:
      - series: ordergate_halts{scope="account", mode="halt"}
        values: 0 1x20
    alert_rule_test:
      - alertname: OrdergateHalted
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, scope: account, mode: halt}
            exp_annotations:
              summary: "A halt is in force (scope: account, mode: halt)"
              runbook: docs/how-to/runbook.md#stop-trading-in-an-emergency

  - interval: 1m
    input_series:
      - series: ordergate_uncertain_order_age_seconds
        values: 0+60x20
    alert_rule_test:
      - alertname: OrdergateOrderUncertain
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "An order's fate at the broker has been unknown for over two minutes"
              runbook: docs/how-to/runbook.md#resolve-an-uncertain-order

  - interval: 1m
    input_series:
      - series: ordergate_reconciliation_breaks{account="default"}
        values: 0 2x20
    alert_rule_test:
      - alertname: OrdergateReconciliationBreak
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, account: default}
            exp_annotations:
              summary: "The ledger and the broker disagree about the account default"
              runbook: docs/how-to/runbook.md#fix-a-reconciliation-break

  - interval: 1m
    input_series:
      - series: ordergate_reconciliation_age_seconds{account="default"}
        values: 0+60x20
    alert_rule_test:
      - alertname: OrdergateReconciliationOverdue
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, account: default}
            exp_annotations:
              summary: "The account default has not been compared with its broker for ten minutes"
              runbook: docs/how-to/monitoring.md#respond-to-an-alert

  - interval: 1m
    input_series:
      - series: ordergate_pending_approval_age_seconds
        values: 0+60x20
    alert_rule_test:
      - alertname: OrdergateApprovalWaiting
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "A request has waited for a person for over 15 minutes"
              runbook: docs/how-to/monitoring.md#respond-to-an-alert

  - interval: 1m
    input_series:
      - series: ordergate_approvals_total{agent="scout", outcome="expired"}
        values: 0x4 1x15
    alert_rule_test:
      - alertname: OrdergateApprovalExpired
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, agent: scout}
            exp_annotations:
              summary: "A request from scout expired with no decision"
              runbook: docs/how-to/monitoring.md#respond-to-an-alert

  - interval: 1m
    input_series:
      - series: ordergate_runs_total{agent="scout", status="failed", reason="model_timeout", instance="a"}
        values: 0x4 2x15
      - series: ordergate_runs_total{agent="scout", status="failed", reason="model_timeout", instance="b"}
        values: 0x4 2x15
      - series: ordergate_runs_total{agent="scout", status="failed", reason="model_error", instance="a"}
        values: 0x4 1x15
    alert_rule_test:
      - alertname: OrdergateRunsFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, agent: scout}
            exp_annotations:
              summary: "3 runs of scout failed in ten minutes"
              runbook: docs/how-to/monitoring.md#respond-to-an-alert

  - interval: 1m
    input_series:
      - series: ordergate_runs_total{agent="scout", status="expired", reason="waited_too_long"}
        values: 0x4 7x15
    alert_rule_test:
      - alertname: OrdergateRunsWaitedTooLong
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, agent: scout}
            exp_annotations:
              summary: "Runs of scout expired while they waited to be planned or checked"
              runbook: docs/how-to/monitoring.md#respond-to-an-alert

  - interval: 1m
    input_series:
      - series: ordergate_model_cost_usd_total{agent="scout"}
        values: 900+10x20
    alert_rule_test:
      - alertname: OrdergateModelCostHigh
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Model calls cost over $50 in the last hour"
              runbook: docs/how-to/monitoring.md#respond-to-an-alert

  - interval: 1m
    input_series:
      - series: ordergate_server_up{server="nats", instance="a"}
        values: 1x20
      - series: ordergate_server_up{server="nats", instance="b"}
        values: 1 0x20
    alert_rule_test:
      - alertname: OrdergateServerUnreachable
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, server: nats}
            exp_annotations:
              summary: "A process cannot reach nats"
              runbook: docs/how-to/runbook.md#recover-from-a-nats-or-postgres-outage

  - interval: 1m
    input_series:
      - series: ordergate_replicas{service="guardrails"}
        values: 2 0x20
      - series: ordergate_replicas{service="api"}
        values: 1x20
    alert_rule_test:
      - alertname: OrdergateServiceMissing
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, service: guardrails}
            exp_annotations:
              summary: "No replica of guardrails has been heard from"
              runbook: docs/how-to/monitoring.md#respond-to-an-alert

  - interval: 1m
    input_series:
      - series: up{job="ordergate", instance="a"}
        values: 1 0x20
    alert_rule_test:
      - alertname: OrdergateScrapeFailing
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, job: ordergate, instance: a}
            exp_annotations:
              summary: "a does not answer on its monitor port"
              runbook: docs/how-to/monitoring.md#respond-to-an-alert

  - interval: 1m
    input_series:
      - series: ordergate_runs_total{agent="scout", status="completed", reason="none", instance="a"}
        values: 5 5 stale
      - series: ordergate_consumer_lag{stream="ORDERS", consumer="oms"}
        values: 0x20
    alert_rule_test:
      - alertname: OrdergateFiguresMissing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "Neither api nor control reports the desk's figures, so other alerts cannot fire"
              runbook: docs/how-to/monitoring.md#respond-to-an-alert

  - interval: 1m
    input_series:
      - series: ordergate_outbox_age_seconds
        values: 0+60x20
    alert_rule_test:
      - alertname: OrdergateOutboxStuck
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "A committed message has not reached the bus in 30 seconds"
              runbook: docs/how-to/runbook.md#recover-from-a-nats-or-postgres-outage

  - interval: 1m
    input_series:
      - series: ordergate_unsent_order_age_seconds
        values: 0+60x20
    alert_rule_test:
      - alertname: OrdergateOrderUnsent
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "A released order has not reached the bus in 30 seconds"
              runbook: docs/how-to/monitoring.md#respond-to-an-alert

  - interval: 1m
    input_series:
      - series: ordergate_consumer_lag{stream="ORDERS", consumer="oms"}
        values: 0 1x20
    alert_rule_test:
      - alertname: OrdergateOrdersUnread
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, stream: ORDERS}
            exp_annotations:
              summary: "The OMS is not keeping up with ORDERS"
              runbook: docs/how-to/monitoring.md#respond-to-an-alert

  - interval: 1m
    input_series:
      - series: ordergate_consumer_lag{stream="SIGNALS", consumer="guardrails"}
        values: 0x21
      - series: ordergate_consumer_unacknowledged{stream="SIGNALS", consumer="guardrails"}
        values: 0 2000x20
    alert_rule_test:
      - alertname: OrdergateConsumerBehind
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, stream: SIGNALS, consumer: guardrails}
            exp_annotations:
              summary: "guardrails is over 1,000 messages behind on SIGNALS"
              runbook: docs/how-to/monitoring.md#respond-to-an-alert

  - interval: 1m
    input_series:
      - series: ordergate_dead_letters
        values: 4x4 5x15
    alert_rule_test:
      - alertname: OrdergateDeadLetters
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "A message could not be read or handled"
              runbook: docs/how-to/runbook.md#handle-dead-letters

  - interval: 1m
    input_series:
      - series: ordergate_unsealed_record_age_seconds
        values: 0+60x20
    alert_rule_test:
      - alertname: OrdergateRecordUnsealed
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Events have gone unsealed for over two minutes"
              runbook: docs/how-to/monitoring.md#respond-to-an-alert

  - interval: 1m
    input_series:
      - series: ordergate_config_errors
        values: 0 1x20
    alert_rule_test:
      - alertname: OrdergateConfigBroken
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "A YAML edit is broken, and the last good version stays in force"
              runbook: docs/how-to/monitoring.md#respond-to-an-alert

  - name: the api, which counts the replicas, is itself the one missing
    interval: 1m
    input_series:
      - series: ordergate_replicas{service="api"}
        values: 1 stale
    alert_rule_test:
      - alertname: OrdergateServiceMissing
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, service: api}
            exp_annotations:
              summary: "No replica of api has been heard from"
              runbook: docs/how-to/monitoring.md#respond-to-an-alert
