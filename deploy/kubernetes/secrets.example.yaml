# The Secrets that the pods expect. Make them with your own tooling: the kustomization leaves them out.
apiVersion: v1
kind: Secret
metadata:
  name: retranslate-setup
stringData:
  kafka-username: retranslate-setup
  kafka-password: change-me
---
apiVersion: v1
kind: Secret
metadata:
  name: retranslate-workers
stringData:
  kafka-username: retranslate-workers  # with the rights of the classifier and the worker
  kafka-password: change-me
  provider-api-key: change-me
---
apiVersion: v1
kind: Secret
metadata:
  name: retranslate-ledger
stringData:
  kafka-username: retranslate-ledger
  kafka-password: change-me
  ledger-url: postgresql://retranslate:change-me@postgres.example.com/retranslate
---
apiVersion: v1
kind: Secret
metadata:
  name: retranslate-console
stringData:
  kafka-username: retranslate-console  # with the rights of an operator
  kafka-password: change-me
  ledger-url: postgresql://retranslate:change-me@postgres.example.com/retranslate
  token: change-me-to-a-long-random-string
  read-only-token: change-me-to-another-long-random-string
