# The API server itself evaluates the matchConditions, so these exemptions hold while the operator is down.
# The operator fills in each caBundle, and adds entries that fail closed for each ClusterLatencyPolicy in Enforce mode.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: whyslow-snapshots
  # Otherwise AKS rewrites each namespaceSelector, and the next server-side apply conflicts.
  annotations: {admissions.enforcer/disabled: "true"}
webhooks:
# While the operator cannot be reached, pods go without it.
- name: fail-open.snapshots.whyslow.dev
  failurePolicy: Ignore
  namespaceSelector:
    matchExpressions:
    - {key: whyslow.dev/fail-closed, operator: NotIn, values: ["true"]}
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  clientConfig:
    service: {namespace: whyslow-system, name: whyslow-webhook, port: 9443, path: /snapshot-pods}
  rules:
  - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [DELETE], scope: Namespaced}
  - {apiGroups: [""], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE], scope: Namespaced}
  matchConditions:
  - name: not-a-dry-run
    expression: >-
      !(has(request.dryRun) && request.dryRun) && !(request.operation == 'CREATE' && has(object.deleteOptions) &&
      has(object.deleteOptions.dryRun) && size(object.deleteOptions.dryRun) > 0)
  - name: not-terminating
    expression: request.operation != 'DELETE' || !has(oldObject.metadata.deletionTimestamp)
  - name: not-by-a-node
    expression: "!has(request.userInfo.groups) || !('system:nodes' in request.userInfo.groups)"
  - name: not-by-the-namespace-controller
    expression: request.userInfo.username != 'system:serviceaccount:kube-system:namespace-controller'
  - name: not-overridden
    expression: >-
      request.operation != 'DELETE' || !has(oldObject.metadata.annotations) ||
      !('whyslow.dev/skip-snapshot' in oldObject.metadata.annotations) || oldObject.metadata.annotations['whyslow.dev/skip-snapshot'] != 'true'
  - name: not-the-operator
    expression: >-
      request.namespace != 'whyslow-system' ||
      !(request.operation == 'DELETE' ? oldObject.metadata.name : request.name).startsWith('whyslow-manager-')
# In a namespace that opts in, they wait for it. Setting the label to false is the way out.
- name: fail-closed.snapshots.whyslow.dev
  failurePolicy: Fail
  namespaceSelector:
    matchExpressions:
    - {key: whyslow.dev/fail-closed, operator: In, values: ["true"]}
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  clientConfig:
    service: {namespace: whyslow-system, name: whyslow-webhook, port: 9443, path: /snapshot-pods}
  rules:
  - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [DELETE], scope: Namespaced}
  - {apiGroups: [""], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE], scope: Namespaced}
  matchConditions:
  - name: not-a-dry-run
    expression: >-
      !(has(request.dryRun) && request.dryRun) && !(request.operation == 'CREATE' && has(object.deleteOptions) &&
      has(object.deleteOptions.dryRun) && size(object.deleteOptions.dryRun) > 0)
  - name: not-terminating
    expression: request.operation != 'DELETE' || !has(oldObject.metadata.deletionTimestamp)
  - name: not-by-a-node
    expression: "!has(request.userInfo.groups) || !('system:nodes' in request.userInfo.groups)"
  - name: not-by-the-namespace-controller
    expression: request.userInfo.username != 'system:serviceaccount:kube-system:namespace-controller'
  - name: not-overridden
    expression: >-
      request.operation != 'DELETE' || !has(oldObject.metadata.annotations) ||
      !('whyslow.dev/skip-snapshot' in oldObject.metadata.annotations) || oldObject.metadata.annotations['whyslow.dev/skip-snapshot'] != 'true'
  - name: not-the-operator
    expression: >-
      request.namespace != 'whyslow-system' ||
      !(request.operation == 'DELETE' ? oldObject.metadata.name : request.name).startsWith('whyslow-manager-')

# Only the operator's own dry run comes here. It shows whether the API server can reach the webhook.
- name: probe.snapshots.whyslow.dev
  failurePolicy: Fail
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: 5
  clientConfig:
    service: {namespace: whyslow-system, name: whyslow-webhook, port: 9443, path: /snapshot-pods}
  rules:
  - {apiGroups: [whyslow.dev], apiVersions: [v1alpha1], resources: [latencypolicies/status, clusterlatencypolicies/status], operations: [UPDATE]}
  matchConditions:
  - name: the-probe
    expression: has(request.dryRun) && request.dryRun && has(request.options.fieldManager) && request.options.fieldManager == 'whyslow-probe'
