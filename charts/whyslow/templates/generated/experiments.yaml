{{- /* Code generated from config/experiments by make generate. DO NOT EDIT. */}}
{{- if .Values.experiments.enabled }}
{{- if not .Values.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: whyslow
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: whyslow
  name: whyslow-experiments
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: whyslow-experiments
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
  name: whyslow-experiments
rules:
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
  - networking.k8s.aws
  resources:
  - clusternetworkpolicies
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
  - requestauthentications
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: whyslow
  name: whyslow-experiments
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: whyslow-experiments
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
  name: whyslow-experiments-workloads
  namespace: {{ quote $namespace }}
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
  - networking.gke.io
  resources:
  - fqdnnetworkpolicies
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: whyslow
  name: whyslow-experiments-workloads
  namespace: {{ quote $namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: whyslow-experiments-workloads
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
  name: whyslow-experiment-viewer
rules:
- apiGroups:
  - whyslow.dev
  resources:
  - latencyexperiments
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
  name: whyslow-experimenter
rules:
- apiGroups:
  - whyslow.dev
  resources:
  - latencyexperiments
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
  name: whyslow-experiments
  namespace: {{ $.Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: whyslow
  name: whyslow-experiments
  namespace: {{ $.Release.Namespace }}
rules:
- apiGroups:
  - ""
  resourceNames:
  - whyslow-experiments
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
  name: whyslow-experiments
  namespace: {{ $.Release.Namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: whyslow-experiments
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
  name: whyslow-experiments
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: whyslow-webhook
      namespace: {{ $.Release.Namespace }}
      path: /approve/experiments
      port: 9443
  failurePolicy: Fail
  matchConditions:
  - expression: oldObject == null || object.metadata.?annotations[?'whyslow.dev/approval']
      != oldObject.metadata.?annotations[?'whyslow.dev/approval']
    name: makes-one-or-changes-the-stamp
  name: experiments.whyslow.dev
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
    - latencyexperiments
  sideEffects: None
---
apiVersion: scheduling.k8s.io/v1
description: The pods of a LatencyExperiment. They preempt nothing, and any ordinary
  pod preempts them.
kind: PriorityClass
metadata:
  labels:
    app.kubernetes.io/name: whyslow
  name: whyslow-experiment
preemptionPolicy: Never
value: -10
{{- end }}
