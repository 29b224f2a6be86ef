# The operator puts the key that signs approvals here. The Secret is created empty because a permission to create cannot be limited by name.
apiVersion: v1
kind: Secret
metadata:
  name: whyslow-mitigations
  namespace: whyslow-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: whyslow-mitigations
  namespace: whyslow-system
rules:
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [whyslow-mitigations]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: whyslow-mitigations
  namespace: whyslow-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: whyslow-mitigations}
subjects:
- {kind: ServiceAccount, name: whyslow-manager, namespace: whyslow-system}
