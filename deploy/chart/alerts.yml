# Prometheus rules. Most gauges describe the whole store, so every process reports the same values.
# Page on `critical` alone: no customer's broken endpoint can raise one of those.
groups:
  - name: hookpost
    rules:
      - alert: HookpostDown
        expr: up{job="hookpost"} == 0 or absent(up{job="hookpost"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A Hookpost process, or its database, is not answering.
      - alert: HookpostFallingBehind
        expr: max(hookpost_oldest_due_seconds) > 300
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A delivery has been due for five minutes. An endpoint is slow or rate-limited, or Hookpost is.
      - alert: HookpostMostAttemptsFail
        expr: sum(rate(hookpost_attempts_total{outcome!="success"}[10m])) / sum(rate(hookpost_attempts_total[10m])) > 0.5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Over half of all attempts fail. Check this machine's DNS, network and proxy first.
      - alert: HookpostEndpointSwitchedOff
        expr: delta(hookpost_endpoints_off{reason="failures"}[15m]) > 0
        labels: { severity: info }
        annotations:
          summary: Failures switched an endpoint off. The console's Home lists it.
      - alert: HookpostDeliveriesExpired
        expr: sum(increase(hookpost_deliveries_expired_total[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: Retention took events that an endpoint never got. The alert delivery.expired names it.
      - alert: HookpostWrongClock
        expr: abs(hookpost_clock_skew_seconds) > 15
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A machine's clock differs from the database's. Check that both keep time by NTP.
      - alert: HookpostCannotSend
        expr: hookpost_egress_fault > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A process cannot send to anybody. Its proxy is away or refuses it, or it is out of files.
      - alert: HookpostRefusesPublishes
        expr: sum by (reason) (rate(hookpost_publishes_refused_total[5m])) > 0
        # Longer than the window, so that one short burst passes.
        for: 6m
        labels: { severity: critical }
        annotations:
          summary: Publishes are getting 503. If the reason is unavailable, check the database, its disk and the log.
      - alert: HookpostUnreadableSettings
        expr: max(hookpost_unreadable_settings) > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: The stored settings of an application or endpoint cannot be read, so its deliveries wait. The console names it.
      - alert: HookpostOutboxBehind
        expr: max(hookpost_outbox_lag_seconds) > 60 or max(hookpost_outbox_draining) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The outbox is not being drained, or too slowly. The console's Home says why.
      - alert: HookpostOutboxBadRows
        expr: max(hookpost_outbox_bad_rows) > 0
        labels: { severity: warning }
        annotations:
          summary: Rows of the outbox cannot be published. Their error column says why.
