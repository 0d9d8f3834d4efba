# Each alert has an entry in docs/operating/alerts.md and a case in *.test.yml. One Prometheus job is one pipeline.
groups:
  - name: retranslate
    rules:
      - alert: RetranslateMissing
        expr: absent(retranslate_build_info)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No process of the pipeline is being scraped."
          runbook_url: docs/operating/alerts.md#retranslatemissing

      - alert: RetranslateProcessDown
        expr: up == 0 and on (job, instance) last_over_time(retranslate_build_info[7d])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          runbook_url: docs/operating/alerts.md#retranslateprocessdown

      - alert: RetranslateProcessKeepsDying
        expr: increase(retranslate_process_restarts_total[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.process }} on {{ $labels.instance }} keeps dying."
          runbook_url: docs/operating/alerts.md#retranslateprocesskeepsdying

      - alert: RetranslateLoopStalled
        expr: retranslate_loop_age_seconds > 120
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.role }} on {{ $labels.instance }} has stalled."
          runbook_url: docs/operating/alerts.md#retranslateloopstalled

      - alert: RetranslateNoClassifier
        expr: |
          count by (job) (retranslate_build_info)
          unless count by (job) (retranslate_ready{role="classifier"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No classifier is reading failures."
          runbook_url: docs/operating/alerts.md#retranslatenoclassifier

      - alert: RetranslateUnhealthy
        # A pause, and a ledger that is behind, have alerts of their own that wait longer.
        expr: max by (job, state) (retranslate_health{state!~"healthy|idle|paused|unknown"}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Recovery is not healthy ({{ $labels.state }}): `retranslate status` says why."
          runbook_url: docs/operating/alerts.md#retranslateunhealthy

      - alert: RetranslateRegistryDown
        expr: sum by (job) (increase(retranslate_registry_down_total[3m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Failure events wait for the schema registry."
          runbook_url: docs/operating/alerts.md#retranslateregistrydown

      - alert: RetranslatePartitionsUnowned
        expr: |
          count by (job) (retranslate_build_info)
          unless sum by (job) (retranslate_partitions_owned) >= max by (job) (retranslate_partitions)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Some partitions have no worker."
          runbook_url: docs/operating/alerts.md#retranslatepartitionsunowned

      - alert: RetranslateRecordsLost
        # A gap is usually found at start-up, before the first scrape, where increase() cannot see it.
        expr: |
          sum by (job) (increase(retranslate_retention_gaps_total[1h])) > 0
          or sum by (job) (retranslate_retention_gaps_total unless retranslate_retention_gaps_total offset 15m) > 0
        labels: {severity: critical}
        annotations:
          summary: "Retention deleted records before they were read."
          runbook_url: docs/operating/alerts.md#retranslaterecordslost

      - alert: RetranslateJobsOverdue
        expr: |
          max by (job) (retranslate_oldest_overdue_seconds) > 900
          unless max by (job) (retranslate_provider_state{state!~"working|throttled"}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Due jobs have waited for more than 15 minutes."
          runbook_url: docs/operating/alerts.md#retranslatejobsoverdue

      - alert: RetranslateBacklogNearLimit
        expr: retranslate_unfinished_jobs / retranslate_unfinished_jobs_limit > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is close to worker.max_backlog."
          runbook_url: docs/operating/alerts.md#retranslatebacklognearlimit

      - alert: RetranslateProviderRefuses
        expr: max by (job, provider, state) (retranslate_provider_state{state=~"auth|quota"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.provider }} is held for {{ $labels.state }}."
          runbook_url: docs/operating/alerts.md#retranslateproviderrefuses

      - alert: RetranslateProviderDown
        expr: max by (job, provider) (retranslate_provider_state{state="outage"}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.provider }} is down."
          runbook_url: docs/operating/alerts.md#retranslateproviderdown

      - alert: RetranslateProviderThrottles
        expr: |
          sum by (job, provider) (increase(retranslate_attempts_total{result="rate_limited"}[15m])) > 0
          unless sum by (job, provider) (increase(retranslate_attempts_total{result="ok"}[15m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.provider }} refuses every call for its rate limit."
          runbook_url: docs/operating/alerts.md#retranslateproviderthrottles

      - alert: RetranslateBudgetSpent
        expr: max by (job, provider) (retranslate_provider_state{state="budget"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The daily budget of {{ $labels.provider }} is spent."
          runbook_url: docs/operating/alerts.md#retranslatebudgetspent

      - alert: RetranslateProviderLeftPaused
        expr: max by (job, provider) (retranslate_provider_state{state="paused"}) == 1
        for: 4h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.provider }} has been paused for four hours."
          runbook_url: docs/operating/alerts.md#retranslateproviderleftpaused

      - alert: RetranslateRecoveryRateLow
        expr: |
          sum by (job) (increase(retranslate_jobs_finished_total{outcome="success"}[30m]))
          / (sum by (job) (increase(retranslate_jobs_finished_total{outcome=~"success|dlq"}[30m])) >= 20) < 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "More than a fifth of the jobs end as dead letters."
          runbook_url: docs/operating/alerts.md#retranslaterecoveryratelow

      - alert: RetranslateDeadLettersGrowing
        expr: sum by (job, reason) (increase(retranslate_dead_letters_total[1h])) > 100
        labels: {severity: warning}
        annotations:
          summary: "More than 100 dead letters in an hour for {{ $labels.reason }}."
          runbook_url: docs/operating/alerts.md#retranslatedeadlettersgrowing

      - alert: RetranslateDeadLettersNeglected
        expr: max by (job, reason) (max_over_time(retranslate_dlq_jobs[1h])) > 0
        for: 3d
        labels: {severity: warning}
        annotations:
          summary: "There have been open dead letters for {{ $labels.reason }} for three days."
          runbook_url: docs/operating/alerts.md#retranslatedeadlettersneglected

      - alert: RetranslateLedgerBehind
        expr: retranslate_ready{role="ledger"} == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The ledger on {{ $labels.instance }} is not current."
          runbook_url: docs/operating/alerts.md#retranslateledgerbehind

      - alert: RetranslateStopUnconfirmed
        expr: |
          sum by (job, instance, stage) (
            increase(retranslate_unconfirmed_stops_total{stage=~"download|parse|verify"}[1h])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "Work at the stage {{ $labels.stage }} may still be running on {{ $labels.instance }}."
          runbook_url: docs/operating/alerts.md#retranslatestopunconfirmed

      - alert: RetranslatePossiblyBilled
        expr: sum by (job, provider) (increase(retranslate_possibly_billed_total[1h])) > 100
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.provider }} may have charged for over 100 lost answers in an hour."
          runbook_url: docs/operating/alerts.md#retranslatepossiblybilled

      - alert: RetranslateSinkBehind
        expr: retranslate_sink_age_seconds > 900
        labels: {severity: warning}
        annotations:
          summary: "The sink on {{ $labels.instance }} has not been current for 15 minutes."
          runbook_url: docs/operating/alerts.md#retranslatesinkbehind

      - alert: RetranslateSinkKeepsRows
        expr: |
          max by (job, cause) (retranslate_sink_kept_rows{cause="refused"}) > 0
          or max by (job, cause) (delta(retranslate_sink_kept_rows{cause="unmatched"}[1h])) > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Translations are not reaching their table: {{ $labels.cause }}."
          runbook_url: docs/operating/alerts.md#retranslatesinkkeepsrows

      # A sink finds the loss as it starts, so its first sample may have it already.
      - alert: RetranslateSinkLostOutcomes
        expr: |
          sum by (job) (
            increase(retranslate_sink_lost_offsets_total[1h]) > 0
            or retranslate_sink_lost_offsets_total > 0 unless retranslate_sink_lost_offsets_total offset 1h > 0
          )
        labels: {severity: critical}
        annotations:
          summary: "Retention deleted outcomes before the sink read them."
          runbook_url: docs/operating/alerts.md#retranslatesinklostoutcomes
