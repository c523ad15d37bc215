rule_files: [../deploy/alerts.yml]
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
          - exp_annotations:
              summary: Over half of all attempts fail. Check this machine's DNS, network and proxy first.
