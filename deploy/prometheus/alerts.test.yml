# promtool test rules deploy/prometheus/*.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: the last process goes away
    interval: 1m
    input_series:
      - {series: 'retranslate_build_info{job="r",instance="a"}', values: 1x10 stale}
    alert_rule_test:
      - {alertname: RetranslateMissing, eval_time: 14m}
      - alertname: RetranslateMissing
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No process of the pipeline is being scraped.
              runbook_url: docs/operating/alerts.md#retranslatemissing

  - name: one of ours is down, and so is a target that is not
    interval: 1m
    input_series:
      - {series: 'retranslate_build_info{job="r",instance="a"}', values: 1x5 stale}
      - {series: 'up{job="r",instance="a"}', values: 1x5 0x20}
      - {series: 'up{job="other",instance="x"}', values: 0x25}
    alert_rule_test:
      - {alertname: RetranslateProcessDown, eval_time: 9m}
      - alertname: RetranslateProcessDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: r, instance: a, severity: warning}
            exp_annotations:
              summary: a does not answer.
              runbook_url: docs/operating/alerts.md#retranslateprocessdown

  - name: a child dies once, and later again and again
    interval: 1m
    input_series:
      - {series: 'retranslate_process_restarts_total{job="r",instance="a",process="worker-1"}', values: 0x5 1x20 2+2x5}
    alert_rule_test:
      - {alertname: RetranslateProcessKeepsDying, eval_time: 15m}
      - alertname: RetranslateProcessKeepsDying
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: r, instance: a, process: worker-1, severity: warning}
            exp_annotations:
              summary: worker-1 on a keeps dying.
              runbook_url: docs/operating/alerts.md#retranslateprocesskeepsdying

  - name: a loop stops turning
    interval: 1m
    input_series:
      - {series: 'retranslate_loop_age_seconds{job="r",instance="a",role="worker"}', values: 0.2x5 60+60x10}
    alert_rule_test:
      - {alertname: RetranslateLoopStalled, eval_time: 8m}
      - alertname: RetranslateLoopStalled
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: r, instance: a, role: worker, severity: warning}
            exp_annotations:
              summary: The worker on a has stalled.
              runbook_url: docs/operating/alerts.md#retranslateloopstalled

  - name: one classifier is enough, none is not
    interval: 1m
    input_series:
      - {series: 'retranslate_build_info{job="r",instance="a"}', values: 1x30}
      - {series: 'retranslate_ready{job="r",instance="a",role="classifier"}', values: 0x30}
      - {series: 'retranslate_ready{job="r",instance="b",role="classifier"}', values: 1x10 0x20}
    alert_rule_test:
      - {alertname: RetranslateNoClassifier, eval_time: 10m}
      - {alertname: RetranslateNoClassifier, eval_time: 14m}
      - alertname: RetranslateNoClassifier
        eval_time: 17m
        exp_alerts:
          - exp_labels: {job: r, severity: critical}
            exp_annotations:
              summary: No classifier is reading failures.
              runbook_url: docs/operating/alerts.md#retranslatenoclassifier

  - name: a rebalance passes, and later half the table stays unowned
    interval: 1m
    input_series:
      - {series: 'retranslate_build_info{job="r",instance="a"}', values: 1x40}
      - {series: 'retranslate_partitions{job="r",instance="a"}', values: 12x40}
      - {series: 'retranslate_partitions_owned{job="r",instance="a"}', values: 6x40}
      - {series: 'retranslate_partitions_owned{job="r",instance="b"}', values: 6x4 0 0 6x13 0x20}
    alert_rule_test:
      - {alertname: RetranslatePartitionsUnowned, eval_time: 7m}
      - {alertname: RetranslatePartitionsUnowned, eval_time: 20m}
      - alertname: RetranslatePartitionsUnowned
        eval_time: 32m
        exp_alerts:
          - exp_labels: {job: r, severity: critical}
            exp_annotations:
              summary: Some partitions have no worker.
              runbook_url: docs/operating/alerts.md#retranslatepartitionsunowned

  - name: no worker runs at all
    interval: 1m
    input_series:
      - {series: 'retranslate_build_info{job="r",instance="a"}', values: 1x20}
    alert_rule_test:
      - {alertname: RetranslatePartitionsUnowned, eval_time: 9m}
      - alertname: RetranslatePartitionsUnowned
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: r, severity: critical}
            exp_annotations:
              summary: Some partitions have no worker.
              runbook_url: docs/operating/alerts.md#retranslatepartitionsunowned

  - name: a running process finds a gap
    interval: 1m
    input_series:
      - {series: 'retranslate_retention_gaps_total{job="r",instance="a"}', values: 0x20 1x100}
    alert_rule_test:
      - {alertname: RetranslateRecordsLost, eval_time: 20m}
      - {alertname: RetranslateRecordsLost, eval_time: 90m}
      - alertname: RetranslateRecordsLost
        eval_time: 22m
        exp_alerts:
          - exp_labels: {job: r, severity: critical}
            exp_annotations:
              summary: Retention deleted records before they were read.
              runbook_url: docs/operating/alerts.md#retranslaterecordslost

  - name: a process has found a gap by its first scrape
    interval: 1m
    input_series:
      - {series: 'retranslate_retention_gaps_total{job="r",instance="a"}', values: _x5 1x100}
    alert_rule_test:
      - {alertname: RetranslateRecordsLost, eval_time: 4m}
      - {alertname: RetranslateRecordsLost, eval_time: 30m}
      - alertname: RetranslateRecordsLost
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: r, severity: critical}
            exp_annotations:
              summary: Retention deleted records before they were read.
              runbook_url: docs/operating/alerts.md#retranslaterecordslost

  - name: jobs stay overdue after the hold that explained it
    interval: 1m
    input_series:
      - {series: 'retranslate_oldest_overdue_seconds{job="r",instance="a"}', values: 1000x60}
      - {series: 'retranslate_provider_state{job="r",instance="a",provider="deepl",state="outage"}', values: 1x20 0x40}
      - {series: 'retranslate_provider_state{job="r",instance="a",provider="deepl",state="throttled"}', values: 0x20 1x40}
    alert_rule_test:
      - {alertname: RetranslateJobsOverdue, eval_time: 20m}
      - alertname: RetranslateJobsOverdue
        eval_time: 32m
        exp_alerts:
          - exp_labels: {job: r, severity: warning}
            exp_annotations:
              summary: Due jobs have waited for more than 15 minutes.
              runbook_url: docs/operating/alerts.md#retranslatejobsoverdue

  - name: the backlog passes four fifths
    interval: 1m
    input_series:
      - {series: 'retranslate_unfinished_jobs{job="r",instance="a"}', values: 800x15 801x15}
      - {series: 'retranslate_unfinished_jobs_limit{job="r",instance="a"}', values: 1000x30}
    alert_rule_test:
      - {alertname: RetranslateBacklogNearLimit, eval_time: 15m}
      - alertname: RetranslateBacklogNearLimit
        eval_time: 27m
        exp_alerts:
          - exp_labels: {job: r, instance: a, severity: warning}
            exp_annotations:
              summary: a is close to worker.max_backlog.
              runbook_url: docs/operating/alerts.md#retranslatebacklognearlimit

  - name: a key is refused
    interval: 1m
    input_series:
      - {series: 'retranslate_provider_state{job="r",instance="a",provider="deepl",state="working"}', values: 1x5 0x10}
      - {series: 'retranslate_provider_state{job="r",instance="a",provider="deepl",state="auth"}', values: 0x5 1x10}
    alert_rule_test:
      - {alertname: RetranslateProviderRefuses, eval_time: 5m}
      - alertname: RetranslateProviderRefuses
        eval_time: 9m
        exp_alerts:
          - exp_labels: {job: r, provider: deepl, state: auth, severity: critical}
            exp_annotations:
              summary: deepl is held for auth.
              runbook_url: docs/operating/alerts.md#retranslateproviderrefuses

  - name: a short outage passes, a long one does not
    interval: 1m
    input_series:
      - {series: 'retranslate_provider_state{job="r",instance="a",provider="deepl",state="outage"}', values: 1x5 0x5 1x20}
    alert_rule_test:
      - {alertname: RetranslateProviderDown, eval_time: 5m}
      - {alertname: RetranslateProviderDown, eval_time: 20m}
      - alertname: RetranslateProviderDown
        eval_time: 23m
        exp_alerts:
          - exp_labels: {job: r, provider: deepl, severity: warning}
            exp_annotations:
              summary: deepl is down.
              runbook_url: docs/operating/alerts.md#retranslateproviderdown

  - name: the budget runs out
    interval: 1m
    input_series:
      - {series: 'retranslate_provider_state{job="r",instance="a",provider="deepl",state="budget"}', values: 0x10 1x10}
    alert_rule_test:
      - {alertname: RetranslateBudgetSpent, eval_time: 10m}
      - alertname: RetranslateBudgetSpent
        eval_time: 17m
        exp_alerts:
          - exp_labels: {job: r, provider: deepl, severity: warning}
            exp_annotations:
              summary: The daily budget of deepl is spent.
              runbook_url: docs/operating/alerts.md#retranslatebudgetspent

  - name: a few dead letters are no rate, many are
    interval: 1m
    input_series:
      - {series: 'retranslate_jobs_finished_total{job="r",instance="a",outcome="success"}', values: 0x60 0+10x60}
      - {series: 'retranslate_jobs_finished_total{job="r",instance="a",outcome="dlq"}', values: 0+0.25x60 15+5x60}
    alert_rule_test:
      - {alertname: RetranslateRecoveryRateLow, eval_time: 60m}
      - alertname: RetranslateRecoveryRateLow
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: r, severity: warning}
            exp_annotations:
              summary: More than a fifth of the jobs end as dead letters.
              runbook_url: docs/operating/alerts.md#retranslaterecoveryratelow

  - name: nine in ten recover, and then none
    interval: 1m
    input_series:
      - {series: 'retranslate_jobs_finished_total{job="r",instance="a",outcome="success"}', values: 0+9x60 540x60}
      - {series: 'retranslate_jobs_finished_total{job="r",instance="a",outcome="dlq"}', values: 0+1x120}
    alert_rule_test:
      - {alertname: RetranslateRecoveryRateLow, eval_time: 60m}
      - alertname: RetranslateRecoveryRateLow
        eval_time: 110m
        exp_alerts:
          - exp_labels: {job: r, severity: warning}
            exp_annotations:
              summary: More than a fifth of the jobs end as dead letters.
              runbook_url: docs/operating/alerts.md#retranslaterecoveryratelow

  - name: a trickle, then a burst
    interval: 1m
    input_series:
      - {series: 'retranslate_dead_letters_total{job="r",instance="a",reason="invalid"}', values: 0+1x70 300x10}
    alert_rule_test:
      - {alertname: RetranslateDeadLettersGrowing, eval_time: 70m}
      - alertname: RetranslateDeadLettersGrowing
        eval_time: 72m
        exp_alerts:
          - exp_labels: {job: r, reason: invalid, severity: warning}
            exp_annotations:
              summary: More than 100 dead letters in an hour for invalid.
              runbook_url: docs/operating/alerts.md#retranslatedeadlettersgrowing

  - name: a provider's call can never be confirmed stopped, a parser can
    interval: 1m
    input_series:
      - {series: 'retranslate_unconfirmed_stops_total{job="r",instance="a",stage="translate"}', values: 0+1x20}
      - {series: 'retranslate_unconfirmed_stops_total{job="r",instance="a",stage="parse"}', values: 0x10 1x10}
    alert_rule_test:
      - {alertname: RetranslateStopUnconfirmed, eval_time: 10m}
      - alertname: RetranslateStopUnconfirmed
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: r, instance: a, stage: parse, severity: warning}
            exp_annotations:
              summary: Work at the stage parse may still be running on a.
              runbook_url: docs/operating/alerts.md#retranslatestopunconfirmed

  - name: one crash is not many lost answers
    interval: 1m
    input_series:
      - {series: 'retranslate_possibly_billed_total{job="r",instance="a",provider="deepl",cause="interrupted"}', values: 0x5 64x40}
      - {series: 'retranslate_possibly_billed_total{job="r",instance="a",provider="deepl",cause="answer_lost"}', values: 0x20 0+10x20}
    alert_rule_test:
      - {alertname: RetranslatePossiblyBilled, eval_time: 20m}
      - alertname: RetranslatePossiblyBilled
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: r, provider: deepl, severity: warning}
            exp_annotations:
              summary: deepl may have charged for over 100 lost answers in an hour.
              runbook_url: docs/operating/alerts.md#retranslatepossiblybilled

  - name: the ledger loses its database
    interval: 1m
    input_series:
      - {series: 'retranslate_ready{job="r",instance="a",role="ledger"}', values: 1x5 0x20}
    alert_rule_test:
      - {alertname: RetranslateLedgerBehind, eval_time: 20m}
      - alertname: RetranslateLedgerBehind
        eval_time: 22m
        exp_alerts:
          - exp_labels: {job: r, instance: a, role: ledger, severity: warning}
            exp_annotations:
              summary: The ledger on a is not current.
              runbook_url: docs/operating/alerts.md#retranslateledgerbehind

  - name: the registry is away for a moment, and later for long
    interval: 1m
    input_series:
      - {series: 'retranslate_registry_down_total{job="r",instance="a"}', values: 0 1x10 2+1x10}
    alert_rule_test:
      - {alertname: RetranslateRegistryDown, eval_time: 7m}
      - alertname: RetranslateRegistryDown
        eval_time: 19m
        exp_alerts:
          - exp_labels: {job: r, severity: critical}
            exp_annotations:
              summary: Failure events wait for the schema registry.
              runbook_url: docs/operating/alerts.md#retranslateregistrydown

  - name: recovery is paused, and later stops
    interval: 1m
    input_series:
      - {series: 'retranslate_health{job="r",instance="a",state="paused"}', values: 1x14 0x15}
      - {series: 'retranslate_health{job="r",instance="a",state="stopped"}', values: 0x14 1x15}
    alert_rule_test:
      - {alertname: RetranslateUnhealthy, eval_time: 14m}
      - alertname: RetranslateUnhealthy
        eval_time: 26m
        exp_alerts:
          - exp_labels: {job: r, state: stopped, severity: warning}
            exp_annotations:
              summary: "Recovery is not healthy (stopped): `retranslate status` says why."
              runbook_url: docs/operating/alerts.md#retranslateunhealthy

  - name: a provider refuses some calls, and later all
    interval: 1m
    input_series:
      - {series: 'retranslate_attempts_total{job="r",provider="p",result="rate_limited"}', values: 0+1x65}
      - {series: 'retranslate_attempts_total{job="r",provider="p",result="ok"}', values: 0+1x25 25x40}
    alert_rule_test:
      - {alertname: RetranslateProviderThrottles, eval_time: 25m}
      - alertname: RetranslateProviderThrottles
        eval_time: 62m
        exp_alerts:
          - exp_labels: {job: r, provider: p, severity: warning}
            exp_annotations:
              summary: p refuses every call for its rate limit.
              runbook_url: docs/operating/alerts.md#retranslateproviderthrottles
