apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- bases/whyslow.dev_latencyinvestigations.yaml
- bases/whyslow.dev_clusterlatencypolicies.yaml
- bases/whyslow.dev_evidencesnapshots.yaml
- bases/whyslow.dev_latencypolicies.yaml
- bases/whyslow.dev_latencyexperiments.yaml
- bases/whyslow.dev_mitigations.yaml
