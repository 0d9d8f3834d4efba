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
  name: retranslate-sink  # only with sink.yaml
stringData:
  kafka-username: retranslate-sink
  kafka-password: change-me
  sink-url: postgresql://writer:change-me@postgres.example.com/shop
---
apiVersion: v1
kind: Secret
metadata:
  name: retranslate-console
stringData:
  kafka-username: retranslate-console  # with the rights of the console
  kafka-password: change-me
  ledger-url: postgresql://retranslate:change-me@postgres.example.com/retranslate
  # Make each with `openssl rand -hex 24`. The console refuses these two, since anyone can read them here.
  token: change-me
  read-only-token: change-me
