apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: whyslow-experiments
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: whyslow-experiments}
subjects:
- {kind: ServiceAccount, name: whyslow-manager, namespace: whyslow-system}
