# The operator puts the key that signs the stamp of each requester here. The Secret is created empty because a permission to create cannot be limited by name.
apiVersion: v1
kind: Secret
metadata:
  name: whyslow-experiments
  namespace: whyslow-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: whyslow-experiments
  namespace: whyslow-system
rules:
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [whyslow-experiments]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: whyslow-experiments
  namespace: whyslow-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: whyslow-experiments}
subjects:
- {kind: ServiceAccount, name: whyslow-manager, namespace: whyslow-system}
