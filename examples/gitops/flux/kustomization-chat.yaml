# A Kustomization whose folder holds the workload, and any Mitigation that `whyslow approve --git` adds to it.
# Flux reads whyslow's conditions unaided, so `wait` needs no health check of its own.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: chat
  namespace: flux-system
spec:
  sourceRef:
    kind: GitRepository
    name: serving
  path: ./chat
  targetNamespace: serving
  interval: 5m
  prune: true
  wait: true
  # A rollout lasts as long as the model takes to load, on each replica in turn.
  timeout: 30m
