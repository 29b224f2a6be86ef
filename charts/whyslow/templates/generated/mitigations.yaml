{{- /* Code generated from config/mitigations by make generate. DO NOT EDIT. */}}
{{- if .Values.mitigations.enabled }}
{{- if not .Values.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: whyslow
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: whyslow
  name: whyslow-mitigations
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: whyslow-mitigations
subjects:
- kind: ServiceAccount
  name: whyslow-manager
  namespace: {{ $.Release.Namespace }}
{{- else }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: whyslow
  name: whyslow-mitigations
rules:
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
  verbs:
  - get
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
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - cilium.io
  resources:
  - ciliumclusterwidenetworkpolicies
  verbs:
  - list
- apiGroups:
  - crd.antrea.io
  resources:
  - clustergroups
  - clusternetworkpolicies
  verbs:
  - list
- apiGroups:
  - crd.projectcalico.org
  - projectcalico.org
  resources:
  - globalnetworkpolicies
  verbs:
  - list
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - gatewayclasses
  verbs:
  - get
- apiGroups:
  - networking.k8s.aws
  resources:
  - clusternetworkpolicies
  verbs:
  - list
- apiGroups:
  - networking.k8s.io
  resources:
  - ingressclasses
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
  - whyslow.dev
  resources:
  - clusterlatencypolicies
  verbs:
  - list
  - watch
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - gateways
  verbs:
  - get
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - httproutes
  verbs:
  - list
- apiGroups:
  - gateway.envoyproxy.io
  resources:
  - backendtrafficpolicies
  verbs:
  - list
- apiGroups:
  - security.istio.io
  resources:
  - authorizationpolicies
  - requestauthentications
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: whyslow
  name: whyslow-mitigations
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: whyslow-mitigations
subjects:
- kind: ServiceAccount
  name: whyslow-manager
  namespace: {{ $.Release.Namespace }}
{{- range $namespace := .Values.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: whyslow
  name: whyslow-mitigations-workloads
  namespace: {{ quote $namespace }}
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
  - ciliumnetworkpolicies
  verbs:
  - list
- apiGroups:
  - crd.antrea.io
  resources:
  - groups
  - networkpolicies
  verbs:
  - list
- apiGroups:
  - crd.projectcalico.org
  - projectcalico.org
  resources:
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
  verbs:
  - list
- apiGroups:
  - networking.k8s.io
  resources:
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: whyslow
  name: whyslow-mitigations-workloads
  namespace: {{ quote $namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: whyslow-mitigations-workloads
subjects:
- kind: ServiceAccount
  name: whyslow-manager
  namespace: {{ $.Release.Namespace }}
{{- end }}
{{- end }}
{{- if include "whyslow.userRoles" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: whyslow
    rbac.authorization.k8s.io/aggregate-to-view: "true"
  name: whyslow-mitigation-viewer
rules:
- apiGroups:
  - whyslow.dev
  resources:
  - mitigations
  verbs:
  - get
  - list
  - watch
{{- end }}
{{- if include "whyslow.userRoles" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: whyslow
  name: whyslow-approver
rules:
- apiGroups:
  - whyslow.dev
  resources:
  - mitigations
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
{{- end }}
---
apiVersion: v1
kind: Secret
metadata:
  labels:
    app.kubernetes.io/name: whyslow
  name: whyslow-mitigations
  namespace: {{ $.Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: whyslow
  name: whyslow-mitigations
  namespace: {{ $.Release.Namespace }}
rules:
- apiGroups:
  - ""
  resourceNames:
  - whyslow-mitigations
  resources:
  - secrets
  verbs:
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: whyslow
  name: whyslow-mitigations
  namespace: {{ $.Release.Namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: whyslow-mitigations
subjects:
- kind: ServiceAccount
  name: whyslow-manager
  namespace: {{ $.Release.Namespace }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  annotations:
    admissions.enforcer/disabled: "true"
  labels:
    app.kubernetes.io/name: whyslow
  name: whyslow-mitigations
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: whyslow-webhook
      namespace: {{ $.Release.Namespace }}
      path: /approve/mitigations
      port: 9443
  failurePolicy: Fail
  matchConditions:
  - expression: request.resource.resource == 'mitigations' || (has(object.spec) &&
      has(object.spec.approvedActions))
    name: approves-something
  - expression: oldObject == null || !has(object.spec) || object.spec != oldObject.spec
      || object.metadata.?annotations[?'whyslow.dev/approval'] != oldObject.metadata.?annotations[?'whyslow.dev/approval']
      || object.metadata.?annotations[?'whyslow.dev/undo'] != oldObject.metadata.?annotations[?'whyslow.dev/undo']
    name: changes-the-spec-or-the-stamp
  name: approve.whyslow.dev
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups:
    - whyslow.dev
    apiVersions:
    - v1alpha1
    operations:
    - CREATE
    - UPDATE
    resources:
    - mitigations
    - latencyinvestigations
    - latencypolicies
  sideEffects: None
{{- end }}
