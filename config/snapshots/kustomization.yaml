# Policies, snapshots and the webhook on pod deletions. It needs the component ../webhook beside it, and cannot change a workload.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- rbac.yaml
- webhook.yaml
patches:
- target: {kind: Deployment, name: whyslow-manager}
  patch: |-
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --enable-snapshots}
