# SPDX-License-Identifier: MIT
# For `promtool test rules`. The test's clock starts at 0.
rule_files: [../../../packaging/fleet/alerts.yml]
evaluation_interval: 5m
tests:
  - name: a fleet that is audited on time raises nothing
    interval: 5m
    input_series:
      - { series: quicklog_audit_verdict, values: 0x3000 }
      - { series: quicklog_audit_accepted_findings, values: 2x3000 }
      - { series: quicklog_audit_start_timestamp_seconds, values: 0+300x3000 }
      - { series: quicklog_audit_full_check_timestamp_seconds, values: 0x2016 604800x1000 }
    promql_expr_test:
      - { expr: "count_over_time(ALERTS[10d])", eval_time: 10d, exp_samples: [] }

  - name: each class alerts until its finding is accepted
    interval: 5m
    input_series:
      - series: quicklog_audit_open_findings{host="a",kind="altered",class="tampered"}
        values: 1 1 stale
      - series: quicklog_audit_open_findings{host="b",kind="silent",class="incomplete"}
        values: 1 1 1
      - series: quicklog_audit_open_findings{kind="stale",class="unverifiable"}
        values: 1 1 1
    alert_rule_test:
      - alertname: QuickLogTampered
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical, host: a, kind: altered, class: tampered }
            exp_annotations: { summary: "The audit log of a was tampered with: altered" }
      - { alertname: QuickLogTampered, eval_time: 10m, exp_alerts: [] }
      - alertname: QuickLogIncomplete
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: warning, host: b, kind: silent, class: incomplete }
            exp_annotations: { summary: "The audit log of b is not proven complete: silent" }
      - alertname: QuickLogUnverifiable
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: warning, kind: stale, class: unverifiable }
            exp_annotations: { summary: "Part of the fleet could not be audited: stale" }

  - name: an audit that stopped running does not look healthy
    interval: 5m
    input_series:
      - { series: quicklog_audit_start_timestamp_seconds, values: 0x3000 }
      - { series: quicklog_audit_full_check_timestamp_seconds, values: 0x3000 }
    alert_rule_test:
      - { alertname: QuickLogAuditOverdue, eval_time: 35h, exp_alerts: [] }
      - alertname: QuickLogAuditOverdue
        eval_time: 37h
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: No audit has finished in 36 hours }
      - { alertname: QuickLogFullCheckOverdue, eval_time: 8d, exp_alerts: [] }
      - alertname: QuickLogFullCheckOverdue
        eval_time: 10d
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: Some host has had no full check in 9 days }
      - alertname: QuickLogAuditMissing
        eval_time: 2h
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: Prometheus gets no metrics of the audit }
