# What every pod has in common.
- op: add
  path: /spec/template/spec/automountServiceAccountToken
  value: false
- op: add
  path: /spec/template/spec/enableServiceLinks
  value: false
- op: add
  path: /spec/template/spec/securityContext
  value: {runAsNonRoot: true, fsGroup: 10001, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
- op: add
  path: /spec/template/spec/containers/0/securityContext
  value: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
- op: add
  path: /spec/template/spec/containers/0/volumeMounts
  value:
    - {name: config, mountPath: /etc/retranslate, readOnly: true}
    - {name: secrets, mountPath: /secrets, readOnly: true}
    - {name: state, mountPath: /var/lib/retranslate}
    - {name: tmp, mountPath: /tmp}
- op: add
  path: /spec/template/spec/volumes/-
  value: {name: config, configMap: {name: retranslate}}
- op: add
  path: /spec/template/spec/volumes/-
  value: {name: tmp, emptyDir: {}}
