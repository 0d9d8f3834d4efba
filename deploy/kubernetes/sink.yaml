# Optional: add it to `resources` in kustomization.yaml. It keeps a table `translations` unless you give it statements.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: retranslate-sink
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/component: sink}
  template:
    metadata:
      labels: {app.kubernetes.io/component: sink}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      containers:
        - name: sink
          image: retranslate
          args: [run, --role, sink]
          env:
            - {name: RETRANSLATE_SINK__URL_FILE, value: /secrets/sink-url}
            # Here and not in retranslate.toml, since the other pods have no sink.url:
            # - {name: RETRANSLATE_SINK__DELIVER, value: "UPDATE listing SET ..."}
            # - {name: RETRANSLATE_SINK__WITHDRAW, value: "UPDATE listing SET ..."}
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
        - {name: secrets, secret: {secretName: retranslate-sink}}
        - {name: state, emptyDir: {}}
