# The operator fills this Secret. It is created here because a permission to create cannot be limited by name.
apiVersion: v1
kind: Secret
metadata:
  name: whyslow-webhook
  namespace: whyslow-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: whyslow-webhook
  namespace: whyslow-system
rules:
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [whyslow-webhook]
  verbs: [get, update]
# A replica that starts finds its peers, to copy their history.
- apiGroups: [""]
  resources: [pods]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: whyslow-webhook
  namespace: whyslow-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: whyslow-webhook}
subjects:
- {kind: ServiceAccount, name: whyslow-manager, namespace: whyslow-system}
