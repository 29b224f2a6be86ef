---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: whyslow-experiments
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - persistentvolumeclaims
  verbs:
  - get
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - whyslow-experiments
  resources:
  - mutatingwebhookconfigurations
  verbs:
  - get
  - update
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - create
  - delete
  - list
- apiGroups:
  - cilium.io
  resources:
  - ciliumclusterwidenetworkpolicies
  - ciliumnetworkpolicies
  verbs:
  - list
- apiGroups:
  - crd.antrea.io
  resources:
  - clustergroups
  - clusternetworkpolicies
  - groups
  - networkpolicies
  verbs:
  - list
- apiGroups:
  - crd.projectcalico.org
  - projectcalico.org
  resources:
  - globalnetworkpolicies
  - networkpolicies
  verbs:
  - list
- apiGroups:
  - networking.gke.io
  resources:
  - fqdnnetworkpolicies
  verbs:
  - list
- apiGroups:
  - networking.k8s.aws
  resources:
  - applicationnetworkpolicies
  - clusternetworkpolicies
  verbs:
  - list
- apiGroups:
  - networking.k8s.io
  resources:
  - networkpolicies
  verbs:
  - create
  - list
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - list
- apiGroups:
  - policy.linkerd.io
  resources:
  - servers
  verbs:
  - list
- apiGroups:
  - policy.networking.k8s.io
  resources:
  - adminnetworkpolicies
  - baselineadminnetworkpolicies
  - clusternetworkpolicies
  verbs:
  - list
- apiGroups:
  - security.istio.io
  resources:
  - authorizationpolicies
  - peerauthentications
  - requestauthentications
  verbs:
  - list
- apiGroups:
  - vpcresources.k8s.aws
  resources:
  - securitygrouppolicies
  verbs:
  - list
- apiGroups:
  - whyslow.dev
  resources:
  - latencyexperiments
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - whyslow.dev
  resources:
  - latencyexperiments/status
  - latencyinvestigations/status
  verbs:
  - patch
- apiGroups:
  - whyslow.dev
  resources:
  - latencyinvestigations
  verbs:
  - get
