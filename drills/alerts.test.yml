rule_files: [../deploy/chart/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'hookpost_attempts_total{outcome="success"}', values: 0+10x20 200+1x40 }
      - { series: 'hookpost_attempts_total{outcome="dns"}', values: 0+1x20 20+10x40 }
    alert_rule_test:
      - { eval_time: 20m, alertname: HookpostMostAttemptsFail, exp_alerts: [] }
      - eval_time: 50m
        alertname: HookpostMostAttemptsFail
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Over half of all attempts fail. Check this machine's DNS, network and proxy first.
  - interval: 1m
    input_series:
      - { series: 'hookpost_publishes_refused_total{reason="overloaded"}', values: 0x5 40x34 }
      - { series: 'hookpost_publishes_refused_total{reason="unavailable"}', values: 0x20 1+1x19 }
      - { series: hookpost_unreadable_settings, values: 0x20 1x19 }
    alert_rule_test:
      - { eval_time: 9m, alertname: HookpostRefusesPublishes, exp_alerts: [] }
      - { eval_time: 12m, alertname: HookpostRefusesPublishes, exp_alerts: [] }
      - eval_time: 30m
        alertname: HookpostRefusesPublishes
        exp_alerts:
          - exp_labels: { reason: unavailable, severity: critical }
            exp_annotations:
              summary: Publishes are getting 503. If the reason is unavailable, check the database, its disk and the log.
      - { eval_time: 20m, alertname: HookpostUnreadableSettings, exp_alerts: [] }
      - eval_time: 30m
        alertname: HookpostUnreadableSettings
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: The stored settings of an application or endpoint cannot be read, so its deliveries wait. The console names it.
  - interval: 1m
    input_series:
      - { series: hookpost_outbox_draining, values: 1x5 0x10 }
      - { series: hookpost_outbox_lag_seconds, values: 0x15 }
      - { series: hookpost_outbox_bad_rows, values: 0x5 2x10 }
    alert_rule_test:
      - { eval_time: 5m, alertname: HookpostOutboxBehind, exp_alerts: [] }
      - eval_time: 10m
        alertname: HookpostOutboxBehind
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: The outbox is not being drained, or too slowly. The console's Home says why.
      - eval_time: 10m
        alertname: HookpostOutboxBadRows
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Rows of the outbox cannot be published. Their error column says why.
