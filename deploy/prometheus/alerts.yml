# Each replica of api and control reports the same desk figures, so rules take `max`, never `sum`,
# across them. Their counters come from the ledger, and do not start again when a process does.
groups:
  - name: ordergate-desk
    rules:
      - alert: OrdergateHalted
        expr: max by (scope, mode) (ordergate_halts) > 0
        labels: {severity: critical}
        annotations:
          summary: "A halt is in force (scope: {{ $labels.scope }}, mode: {{ $labels.mode }})"
          runbook: docs/how-to/runbook.md#stop-trading-in-an-emergency

      - alert: OrdergateOrderUncertain
        expr: max(ordergate_uncertain_order_age_seconds) > 120
        labels: {severity: critical}
        annotations:
          summary: "An order's fate at the broker has been unknown for over two minutes"
          runbook: docs/how-to/runbook.md#resolve-an-uncertain-order

      - alert: OrdergateReconciliationBreak
        expr: max by (account) (ordergate_reconciliation_breaks) > 0
        labels: {severity: critical}
        annotations:
          summary: "The ledger and the broker disagree about the account {{ $labels.account }}"
          runbook: docs/how-to/runbook.md#fix-a-reconciliation-break

      - alert: OrdergateReconciliationOverdue
        expr: max by (account) (ordergate_reconciliation_age_seconds) > 600
        labels: {severity: warning}
        annotations:
          summary: "The account {{ $labels.account }} has not been compared with its broker for ten minutes"
          runbook: docs/how-to/monitoring.md#respond-to-an-alert

      - alert: OrdergateApprovalWaiting
        expr: max(ordergate_pending_approval_age_seconds) > 900
        labels: {severity: warning}
        annotations:
          summary: "A request has waited for a person for over 15 minutes"
          runbook: docs/how-to/monitoring.md#respond-to-an-alert

      - alert: OrdergateApprovalExpired
        expr: |
          max by (agent) (ordergate_approvals_total{outcome="expired"})
            - min by (agent) (min_over_time(ordergate_approvals_total{outcome="expired"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A request from {{ $labels.agent }} expired with no decision"
          runbook: docs/how-to/monitoring.md#respond-to-an-alert

      - alert: OrdergateRunsFailing
        expr: |
          sum by (agent) (
            max by (agent, reason) (ordergate_runs_total{status="failed"})
            - min by (agent, reason) (min_over_time(ordergate_runs_total{status="failed"}[10m]))
          ) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} runs of {{ $labels.agent }} failed in ten minutes"
          runbook: docs/how-to/monitoring.md#respond-to-an-alert

      - alert: OrdergateRunsWaitedTooLong
        expr: |
          max by (agent) (ordergate_runs_total{reason="waited_too_long"})
            - min by (agent) (min_over_time(ordergate_runs_total{reason="waited_too_long"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Runs of {{ $labels.agent }} expired while they waited to be planned or checked"
          runbook: docs/how-to/monitoring.md#respond-to-an-alert

      - alert: OrdergateModelCostHigh
        expr: |
          sum(
            max by (agent) (ordergate_model_cost_usd_total)
            - min by (agent) (min_over_time(ordergate_model_cost_usd_total[1h]))
          ) > 50
        labels: {severity: warning}
        annotations:
          summary: "Model calls cost over $50 in the last hour"
          runbook: docs/how-to/monitoring.md#respond-to-an-alert

  - name: ordergate-operations
    rules:
      - alert: OrdergateServerUnreachable
        expr: min by (server) (ordergate_server_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A process cannot reach {{ $labels.server }}"
          runbook: docs/how-to/runbook.md#recover-from-a-nats-or-postgres-outage

      - alert: OrdergateServiceMissing
        expr: |
          max by (service) (ordergate_replicas{service!="gateway"}) == 0
          or absent(ordergate_replicas{service="api"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No replica of {{ $labels.service }} has been heard from"
          runbook: docs/how-to/monitoring.md#respond-to-an-alert

      - alert: OrdergateScrapeFailing
        expr: up{job="ordergate"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer on its monitor port"
          runbook: docs/how-to/monitoring.md#respond-to-an-alert

      - alert: OrdergateFiguresMissing
        expr: absent(ordergate_runs_total) or absent(ordergate_consumer_lag)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "Neither api nor control reports the desk's figures, so other alerts cannot fire"
          runbook: docs/how-to/monitoring.md#respond-to-an-alert

      - alert: OrdergateOutboxStuck
        expr: max(ordergate_outbox_age_seconds) > 30
        labels: {severity: critical}
        annotations:
          summary: "A committed message has not reached the bus in 30 seconds"
          runbook: docs/how-to/runbook.md#recover-from-a-nats-or-postgres-outage

      - alert: OrdergateOrderUnsent
        expr: max(ordergate_unsent_order_age_seconds) > 30
        labels: {severity: critical}
        annotations:
          summary: "A released order has not reached the bus in 30 seconds"
          runbook: docs/how-to/monitoring.md#respond-to-an-alert

      - alert: OrdergateOrdersUnread
        expr: max by (stream) (ordergate_consumer_lag{consumer=~"oms|gateway"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The OMS is not keeping up with {{ $labels.stream }}"
          runbook: docs/how-to/monitoring.md#respond-to-an-alert

      - alert: OrdergateConsumerBehind
        expr: |
          max by (stream, consumer) (ordergate_consumer_lag + ordergate_consumer_unacknowledged)
            > 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumer }} is over 1,000 messages behind on {{ $labels.stream }}"
          runbook: docs/how-to/monitoring.md#respond-to-an-alert

      - alert: OrdergateDeadLetters
        expr: |
          max(ordergate_dead_letters)
            - min(min_over_time(ordergate_dead_letters[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A message could not be read or handled"
          runbook: docs/how-to/runbook.md#handle-dead-letters

      - alert: OrdergateRecordUnsealed
        expr: max(ordergate_unsealed_record_age_seconds) > 120
        labels: {severity: warning}
        annotations:
          summary: "Events have gone unsealed for over two minutes"
          runbook: docs/how-to/monitoring.md#respond-to-an-alert

      - alert: OrdergateConfigBroken
        expr: max(ordergate_config_errors) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A YAML edit is broken, and the last good version stays in force"
          runbook: docs/how-to/monitoring.md#respond-to-an-alert
