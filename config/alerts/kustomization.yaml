# The receiver for Alertmanager's webhook. It needs a Secret named whyslow-alerts with a key named token; see docs/alerts.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- role.yaml
- role_binding.yaml
- service.yaml
patches:
- target: {kind: Deployment, name: whyslow-manager}
  patch: |-
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--alerts-bind-address=:8082"}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--alerts-token-file=/etc/whyslow/alerts/token"}
    - {op: add, path: /spec/template/spec/containers/0/ports/-, value: {name: alerts, containerPort: 8082}}
- target: {kind: Deployment, name: whyslow-manager}
  patch: |-
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: whyslow-manager}
    spec:
      template:
        spec:
          volumes: [{name: alerts, secret: {secretName: whyslow-alerts}}]
          containers:
          - name: manager
            volumeMounts: [{name: alerts, mountPath: /etc/whyslow/alerts, readOnly: true}]
