# The alerts that wait for hours or days, in longer steps.
rule_files: [alerts.yml]
evaluation_interval: 30m
tests:
  - name: a pause is forgotten
    interval: 30m
    input_series:
      - {series: 'retranslate_provider_state{job="r",instance="a",provider="deepl",state="paused"}', values: 1x10}
    alert_rule_test:
      - {alertname: RetranslateProviderLeftPaused, eval_time: 3h}
      - alertname: RetranslateProviderLeftPaused
        eval_time: 270m
        exp_alerts:
          - exp_labels: {job: r, provider: deepl, severity: warning}
            exp_annotations:
              summary: deepl has been paused for four hours.
              runbook_url: docs/operating/alerts.md#retranslateproviderleftpaused

  - name: a process that stays down is not forgotten
    interval: 30m
    input_series:
      - {series: 'retranslate_build_info{job="r",instance="a"}', values: 1 stale}
      - {series: 'up{job="r",instance="a"}', values: 1 0x50}
    alert_rule_test:
      - alertname: RetranslateProcessDown
        eval_time: 1d
        exp_alerts:
          - exp_labels: {job: r, instance: a, severity: warning}
            exp_annotations:
              summary: a does not answer.
              runbook_url: docs/operating/alerts.md#retranslateprocessdown

  - name: dead letters stay open across a restart of the ledger
    interval: 30m
    input_series:
      - {series: 'retranslate_dlq_jobs{job="r",instance="a",reason="review"}', values: 3x10 stale 3x140}
      - {series: 'retranslate_dlq_jobs{job="r",instance="a",reason="expired"}', values: 0x150}
    alert_rule_test:
      - {alertname: RetranslateDeadLettersNeglected, eval_time: 2d}
      - alertname: RetranslateDeadLettersNeglected
        eval_time: 73h
        exp_alerts:
          - exp_labels: {job: r, reason: review, severity: warning}
            exp_annotations:
              summary: There have been open dead letters for review for three days.
              runbook_url: docs/operating/alerts.md#retranslatedeadlettersneglected

