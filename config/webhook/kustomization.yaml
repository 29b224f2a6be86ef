# The operator's TLS server. List this component once, beside any of snapshots, mitigations and experiments.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- service.yaml
- certificate.yaml
patches:
- target: {kind: Deployment, name: whyslow-manager}
  patch: |-
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--webhook-bind-address=:9443"}
    - {op: add, path: /spec/template/spec/containers/0/ports/-, value: {name: webhook, containerPort: 9443}}
    # A replica that is leaving answers until the API server has stopped calling it.
    - {op: add, path: /spec/template/spec/containers/0/lifecycle, value: {preStop: {sleep: {seconds: 3}}}}
