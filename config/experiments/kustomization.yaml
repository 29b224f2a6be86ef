# Lets the operator run experiments on copies of a workload. It needs the component ../webhook beside it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- role.yaml
- bindings.yaml
- user_roles.yaml
- key.yaml
- webhook.yaml
- priority_class.yaml
patches:
- target: {kind: Deployment, name: whyslow-manager}
  patch: |-
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --enable-experiments}
