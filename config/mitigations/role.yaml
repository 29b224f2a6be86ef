---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: whyslow-mitigations
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  - pods
  verbs:
  - get
  - patch
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - nodes
  - persistentvolumeclaims
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - pods/eviction
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - create
  - delete
  - get
  - patch
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - whyslow-mitigations
  resources:
  - mutatingwebhookconfigurations
  verbs:
  - get
  - update
- apiGroups:
  - apps
  resources:
  - controllerrevisions
  - replicasets
  verbs:
  - get
- apiGroups:
  - apps
  resources:
  - daemonsets
  verbs:
  - list
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - create
  - delete
  - get
  - list
  - patch
- apiGroups:
  - apps
  resources:
  - statefulsets
  verbs:
  - get
  - list
  - patch
- apiGroups:
  - argoproj.io
  resources:
  - applications
  verbs:
  - get
  - list
  - patch
- apiGroups:
  - argoproj.io
  resources:
  - rollouts
  verbs:
  - get
  - patch
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - autoscaling
  resources:
  - horizontalpodautoscalers
  verbs:
  - get
  - patch
- apiGroups:
  - batch
  resources:
  - cronjobs
  verbs:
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
  - gateway.envoyproxy.io
  resources:
  - backendtrafficpolicies
  verbs:
  - create
  - delete
  - get
  - list
  - patch
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - backendtlspolicies
  verbs:
  - list
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - gatewayclasses
  - gateways
  verbs:
  - get
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - httproutes
  verbs:
  - get
  - list
  - patch
- apiGroups:
  - keda.sh
  resources:
  - scaledobjects
  verbs:
  - get
  - patch
- apiGroups:
  - leaderworkerset.x-k8s.io
  resources:
  - leaderworkersets
  verbs:
  - get
  - patch
- apiGroups:
  - networking.gke.io
  resources:
  - fqdnnetworkpolicies
  - gcpbackendpolicies
  verbs:
  - list
- apiGroups:
  - networking.istio.io
  resources:
  - destinationrules
  verbs:
  - create
  - delete
  - get
  - list
  - patch
- apiGroups:
  - networking.istio.io
  resources:
  - virtualservices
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
  - ingressclasses
  - networkpolicies
  verbs:
  - list
- apiGroups:
  - networking.k8s.io
  resources:
  - ingresses
  verbs:
  - get
  - list
  - patch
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
  - traefik.io
  resources:
  - ingressroutes
  verbs:
  - get
  - list
  - patch
- apiGroups:
  - traefik.io
  resources:
  - middlewares
  verbs:
  - create
  - delete
  - get
  - patch
- apiGroups:
  - vpcresources.k8s.aws
  resources:
  - securitygrouppolicies
  verbs:
  - list
- apiGroups:
  - whyslow.dev
  resources:
  - clusterlatencypolicies
  verbs:
  - list
  - watch
- apiGroups:
  - whyslow.dev
  resources:
  - evidencesnapshots
  verbs:
  - create
  - delete
  - get
  - list
  - watch
- apiGroups:
  - whyslow.dev
  resources:
  - latencyexperiments
  - latencyinvestigations
  - latencypolicies
  verbs:
  - get
- apiGroups:
  - whyslow.dev
  resources:
  - latencypolicies/status
  - mitigations/status
  verbs:
  - patch
- apiGroups:
  - whyslow.dev
  resources:
  - mitigations
  verbs:
  - create
  - get
  - list
  - patch
  - watch
