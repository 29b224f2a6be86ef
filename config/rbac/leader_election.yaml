apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: whyslow-leader-election
  namespace: whyslow-system
rules:
# A create cannot be limited by name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [whyslow-manager]
  verbs: [get, update]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: whyslow-leader-election
  namespace: whyslow-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: whyslow-leader-election}
subjects:
- {kind: ServiceAccount, name: whyslow-manager, namespace: whyslow-system}
