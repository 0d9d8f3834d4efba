# kubectl port-forward service/retranslate-console 8080. Behind an Ingress, end TLS there and add its name to HOSTS.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: retranslate-console
spec:
  # A plan that waits for its confirmation is in one console's memory.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/component: console}
  template:
    metadata:
      labels: {app.kubernetes.io/component: console}
    spec:
      containers:
        - name: console
          image: retranslate
          args: [console, --listen, "0.0.0.0:8080"]
          env:
            - {name: RETRANSLATE_LEDGER__URL_FILE, value: /secrets/ledger-url}
            - {name: RETRANSLATE_CONSOLE__HOSTS, value: retranslate-console}
            - {name: RETRANSLATE_CONSOLE__TOKEN_FILE, value: /secrets/token}
            - {name: RETRANSLATE_CONSOLE__READ_ONLY_TOKEN_FILE, value: /secrets/read-only-token}
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            tcpSocket: {port: http}
            initialDelaySeconds: 20
          readinessProbe:
            tcpSocket: {port: http}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}
      volumes:
        - {name: secrets, secret: {secretName: retranslate-console}}
        - {name: state, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: retranslate-console
spec:
  selector: {app.kubernetes.io/component: console}
  ports:
    - {name: http, port: 8080, targetPort: http}
