# A StatefulSet, so that a pod keeps its state folder and works again soon after a crash. Losing it only costs time.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: retranslate-workers
spec:
  replicas: 2
  serviceName: retranslate-workers
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/component: workers}
  template:
    metadata:
      labels: {app.kubernetes.io/component: workers}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      # Only a bound: a worker stops once its calls have ended. Keep it equal to worker.grace_period, which `doctor` checks.
      terminationGracePeriodSeconds: 600
      containers:
        - name: workers
          image: retranslate
          # One worker, for one core. With --workers N, multiply the resources below by N.
          args: [run, --role, classifier, --role, worker]
          ports:
            - {name: metrics, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          # For documents, add documents.concurrency times documents.parser_memory_mb.
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 1Gi}
      volumes:
        - {name: secrets, secret: {secretName: retranslate-workers}}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: retranslate-workers
spec:
  clusterIP: None
  publishNotReadyAddresses: true  # a worker that is restoring is still worth scraping
  selector: {app.kubernetes.io/component: workers}
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: retranslate-workers
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: workers}
