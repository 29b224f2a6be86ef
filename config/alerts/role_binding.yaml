apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: whyslow-alerts
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: whyslow-alerts}
subjects:
- {kind: ServiceAccount, name: whyslow-manager, namespace: whyslow-system}
