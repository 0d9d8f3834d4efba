apiVersion: apps/v1
kind: Deployment
metadata:
  name: retranslate-ledger
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/component: ledger}
  template:
    metadata:
      labels: {app.kubernetes.io/component: ledger}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      containers:
        - name: ledger
          image: retranslate
          args: [run, --role, ledger]
          env:
            - {name: RETRANSLATE_LEDGER__URL_FILE, value: /secrets/ledger-url}
          ports:
            - {name: metrics, containerPort: 9464}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            initialDelaySeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}
      volumes:
        - {name: secrets, secret: {secretName: retranslate-ledger}}
        - {name: state, emptyDir: {}}
