apiVersion: 1
providers:
  - name: retranslate
    type: file
    options:
      path: /etc/grafana/dashboards
