apiVersion: batch/v1
kind: Job
metadata:
  name: retranslate-setup
spec:
  # A Job cannot be changed, so it removes itself. Running it again changes no existing topic.
  ttlSecondsAfterFinished: 120
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: setup
          image: retranslate
          args: [setup]
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 256Mi}
      volumes:
        - {name: secrets, secret: {secretName: retranslate-setup}}
        - {name: state, emptyDir: {}}
