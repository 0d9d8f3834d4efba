rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: the sink loses its database, for longer than the topics keep their records
    interval: 1m
    input_series:
      - {series: 'retranslate_sink_age_seconds{job="r",instance="a"}', values: 0+60x20}
      - {series: 'retranslate_sink_lost_offsets_total{job="r",instance="a"}', values: _x21 7x5}
    alert_rule_test:
      - {alertname: RetranslateSinkBehind, eval_time: 14m}
      - alertname: RetranslateSinkBehind
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: r, instance: a, severity: warning}
            exp_annotations:
              summary: The sink on a has not been current for 15 minutes.
              runbook_url: docs/operating/alerts.md#retranslatesinkbehind
      - {alertname: RetranslateSinkLostOutcomes, eval_time: 20m}
      - alertname: RetranslateSinkLostOutcomes
        eval_time: 22m
        exp_alerts:
          - exp_labels: {job: r, severity: critical}
            exp_annotations:
              summary: Retention deleted outcomes before the sink read them.
              runbook_url: docs/operating/alerts.md#retranslatesinklostoutcomes

  - name: a few rows have been edited; later one is refused, and then no statement matches
    interval: 1m
    input_series:
      - {series: 'retranslate_sink_kept_rows{job="r",instance="a",cause="unmatched"}', values: 0+1x39 40+200x20}
      - {series: 'retranslate_sink_kept_rows{job="r",instance="a",cause="refused"}', values: 0x20 1x40}
    alert_rule_test:
      - {alertname: RetranslateSinkKeepsRows, eval_time: 30m}
      - alertname: RetranslateSinkKeepsRows
        eval_time: 58m
        exp_alerts:
          - exp_labels: {job: r, cause: refused, severity: warning}
            exp_annotations:
              summary: "Translations are not reaching their table: refused."
              runbook_url: docs/operating/alerts.md#retranslatesinkkeepsrows
          - exp_labels: {job: r, cause: unmatched, severity: warning}
            exp_annotations:
              summary: "Translations are not reaching their table: unmatched."
              runbook_url: docs/operating/alerts.md#retranslatesinkkeepsrows
