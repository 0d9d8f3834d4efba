# For the Compose file. The rules work with any job name.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: retranslate
    static_configs:
      - targets: [worker-1:9464, worker-2:9464, ledger:9464]
