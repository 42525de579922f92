# SPDX-License-Identifier: MIT
# Prometheus alerts on the metrics of `quicklog audit`. The times suit the timers that come with it.
groups:
  - name: quicklog
    rules:
      - alert: QuickLogTampered
        expr: quicklog_audit_open_findings{class="tampered"} > 0
        labels:
          severity: critical
        annotations:
          summary: "The audit log of {{ $labels.host }} was tampered with: {{ $labels.kind }}"

      - alert: QuickLogUnverifiable
        expr: quicklog_audit_open_findings{class="unverifiable"} > 0
        labels:
          severity: warning
        annotations:
          summary: '{{ or $labels.host "Part of the fleet" }} could not be audited: {{ $labels.kind }}'

      - alert: QuickLogIncomplete
        expr: quicklog_audit_open_findings{class="incomplete"} > 0
        labels:
          severity: warning
        annotations:
          summary: "The audit log of {{ $labels.host }} is not proven complete: {{ $labels.kind }}"

      # An audit that cannot start leaves the old metrics in place.
      - alert: QuickLogAuditOverdue
        expr: time() - quicklog_audit_start_timestamp_seconds > 36 * 3600
        labels:
          severity: critical
        annotations:
          summary: No audit has finished in 36 hours

      - alert: QuickLogFullCheckOverdue
        expr: time() - quicklog_audit_full_check_timestamp_seconds > 9 * 86400
        labels:
          severity: warning
        annotations:
          summary: Some host has had no full check in 9 days

      - alert: QuickLogAuditMissing
        expr: absent(quicklog_audit_verdict)
        for: 1h
        labels:
          severity: critical
        annotations:
          summary: Prometheus gets no metrics of the audit
