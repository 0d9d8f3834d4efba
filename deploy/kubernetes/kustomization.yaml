# Create the Secrets first (secrets.example.yaml), then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [setup.yaml, workers.yaml, ledger.yaml, console.yaml]

labels:
  - pairs: {app.kubernetes.io/name: retranslate}
    includeSelectors: true

images:
  - name: retranslate
    newName: registry.example.com/retranslate
    newTag: your-tag

# The name gets a hash of the content, so a changed configuration rolls the pods.
configMapGenerator:
  - name: retranslate
    files: [retranslate.toml]

patches:
  - path: pod.patch.yaml
    target: {kind: Deployment|StatefulSet|Job}
