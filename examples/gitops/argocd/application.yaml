# An app whose folder holds the workload, and any Mitigation that `whyslow approve --git` adds to it.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: chat
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/serving.git
    targetRevision: main
    path: chat
  destination:
    server: https://kubernetes.default.svc
    namespace: serving
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
