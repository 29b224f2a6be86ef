{{- /* Code generated from config/crd by make generate. DO NOT EDIT. */}}
{{- if .Values.crds.install }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/name: whyslow
  name: latencyinvestigations.whyslow.dev
spec:
  group: whyslow.dev
  names:
    categories:
    - whyslow
    kind: LatencyInvestigation
    listKind: LatencyInvestigationList
    plural: latencyinvestigations
    shortNames:
    - li
    singular: latencyinvestigation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.target
      name: Target
      type: string
    - jsonPath: .status.verdict
      name: Verdict
      type: string
    - jsonPath: .status.findings[0].cause
      name: Cause
      type: string
    - jsonPath: .status.findings[0].confidence
      name: Confidence
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.concludedAt
      name: Concluded
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          LatencyInvestigation asks why a workload is slow. It runs once, and again when its spec or its
          whyslow.dev/rerun annotation changes.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec says what to investigate.
            properties:
              approvedActions:
                description: |-
                  approvedActions are approved in advance, once, in the name of whoever last changed this spec: the best such
                  proposal for a High-confidence finding becomes a Mitigation. Unset, actions are only proposed.
                items:
                  description: ActionType names a kind of action.
                  enum:
                  - Rollback
                  - RateLimit
                  - Scale
                  - Reconfigure
                  - Isolate
                  - Restart
                  - SeparateTraffic
                  type: string
                maxItems: 7
                minItems: 1
                type: array
                x-kubernetes-list-type: set
              baseline:
                description: baseline is a time at which the service was well. Unset,
                  it is the steady time before the onset.
                properties:
                  end:
                    description: end is an RFC 3339 time after start.
                    format: date-time
                    pattern: ^[12][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[+-][01][0-9]:[0-5][0-9])$
                    type: string
                  start:
                    description: start is an RFC 3339 time, such as 2026-10-01T10:05:00Z.
                    format: date-time
                    pattern: ^[12][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[+-][01][0-9]:[0-5][0-9])$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: end must be after start
                  rule: '!has(self.start) || !has(self.end) || self.start < self.end'
              container:
                description: container names the container that runs the engine. Unset,
                  it is detected.
                maxLength: 63
                type: string
              objectives:
                description: objectives say what counts as slow. Unset, the window
                  is judged against the baseline.
                items:
                  description: Objective is a limit on a latency percentile, or on
                    the share of requests that fail.
                  properties:
                    max:
                      description: max is a duration such as 800ms or, for ErrorRate,
                        a percentage such as 1%.
                      maxLength: 32
                      type: string
                    metric:
                      description: |-
                        metric is TTFT (time to first token), ITL (the gap between tokens), TPOT (a request's mean gap),
                        E2E (the whole request) or ErrorRate.
                      enum:
                      - TTFT
                      - ITL
                      - TPOT
                      - E2E
                      - ErrorRate
                      type: string
                    percentile:
                      description: percentile is the share of observations that must
                        be within max. Unset means p95. ErrorRate has none.
                      enum:
                      - p50
                      - p75
                      - p90
                      - p95
                      - p99
                      - p99.9
                      type: string
                  required:
                  - max
                  - metric
                  type: object
                  x-kubernetes-validations:
                  - message: an ErrorRate objective has no percentile
                    rule: self.metric != 'ErrorRate' || !has(self.percentile)
                  - message: max of an ErrorRate objective is a percentage below 100,
                      such as 1%
                    rule: self.metric != 'ErrorRate' || self.max.matches('^[0-9]{1,2}([.][0-9]+)?%$')
                  - message: max of a latency objective is a positive duration with
                      a unit, such as 800ms or 2.5s
                    rule: self.metric == 'ErrorRate' || (self.max.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                      && duration(self.max) > duration('0s'))
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              port:
                description: port is where the engine serves /metrics. Unset, it is
                  read from the command line.
                format: int32
                maximum: 65535
                minimum: 1
                type: integer
              selector:
                description: selector picks pods by their labels, whatever owns them.
                  Set this or targetRef.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-validations:
                - message: 'selector must not be empty: it would match every pod of
                    the namespace'
                  rule: (has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions)
                    && size(self.matchExpressions) > 0)
              source:
                description: |-
                  source names one of the Prometheus sources that the administrator defined, or is "pods" to use none.
                  Unset, the default source is used if there is one, and the pods otherwise.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: source is the name of a source that the administrator defined,
                    not a URL
                  rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
              targetRef:
                description: targetRef names the workload, in the investigation's
                  namespace. Set this or selector.
                properties:
                  apiGroup:
                    description: apiGroup is the workload's API group. Unset, it follows
                      from the kind.
                    maxLength: 253
                    type: string
                  kind:
                    default: Deployment
                    description: kind is Deployment (the default), StatefulSet, LeaderWorkerSet
                      or Rollout. For any other owner use a selector.
                    enum:
                    - Deployment
                    - StatefulSet
                    - LeaderWorkerSet
                    - Rollout
                    type: string
                  name:
                    description: name is the workload's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: name is the workload's name alone, such as chat, without
                        a kind or namespace
                      rule: self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')
                required:
                - name
                type: object
              timeout:
                default: 2m
                description: timeout is how long to keep sampling for enough requests,
                  from 5s to 1h. Then the answer so far is final.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: timeout must be a duration from 5s to 1h, such as 2m
                  rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                    >= duration('5s') && duration(self) <= duration('1h')
              window:
                description: |-
                  window is the time to judge. Without a start it begins at the onset, which is then searched for.
                  Without an end it lasts until now.
                properties:
                  end:
                    description: end is an RFC 3339 time after start.
                    format: date-time
                    pattern: ^[12][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[+-][01][0-9]:[0-5][0-9])$
                    type: string
                  start:
                    description: start is an RFC 3339 time, such as 2026-10-01T10:05:00Z.
                    format: date-time
                    pattern: ^[12][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[+-][01][0-9]:[0-5][0-9])$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: end must be after start
                  rule: '!has(self.start) || !has(self.end) || self.start < self.end'
            type: object
            x-kubernetes-validations:
            - message: 'set either targetRef or selector, such as targetRef: {kind:
                Deployment, name: chat}'
              rule: has(self.targetRef) != has(self.selector)
            - message: baseline needs both start and end; leave it out to use the
                steady time before the onset
              rule: '!has(self.baseline) || (has(self.baseline.start) && has(self.baseline.end))'
            - message: baseline must end before window starts
              rule: '!has(self.baseline) || !has(self.baseline.end) || !has(self.window)
                || !has(self.window.start) || self.baseline.end <= self.window.start'
          status:
            default:
              observedGeneration: -1
            description: status holds the diagnosis. The operator sets it.
            properties:
              advice:
                description: advice lists standing risks. It never affects the verdict.
                items:
                  description: Advice is a standing risk.
                  properties:
                    message:
                      description: message says what was seen and what to change.
                      type: string
                    risk:
                      description: risk is a stable token, such as EagerMode.
                      type: string
                    severity:
                      description: severity is Stops (the server will not start),
                        Cripples (a latency doubles, or worse), Slows or Minor.
                      type: string
                    source:
                      description: source is a public page that describes the risk.
                      type: string
                  required:
                  - message
                  - risk
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              approval:
                description: approval says what came of approvedActions. It is unset
                  where there are none, or mitigations are not enabled.
                properties:
                  generation:
                    description: generation is that of the investigation's spec. Only
                      the first run of a generation can lead to a Mitigation.
                    format: int64
                    type: integer
                  message:
                    description: message says whose approval was used, or why nothing
                      was done.
                    type: string
                  mitigation:
                    description: mitigation names the Mitigation that was created.
                      Unset, none was.
                    type: string
                required:
                - generation
                - message
                type: object
              baseline:
                description: baseline is the time that the window was compared with,
                  if any.
                properties:
                  end:
                    description: end is an RFC 3339 time after start.
                    format: date-time
                    pattern: ^[12][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[+-][01][0-9]:[0-5][0-9])$
                    type: string
                  start:
                    description: start is an RFC 3339 time, such as 2026-10-01T10:05:00Z.
                    format: date-time
                    pattern: ^[12][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[+-][01][0-9]:[0-5][0-9])$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: end must be after start
                  rule: '!has(self.start) || !has(self.end) || self.start < self.end'
              breakdowns:
                description: 'breakdowns give the latency of parts of the traffic:
                  by route, priority class, prompt length and output length.'
                items:
                  description: Breakdown is the latency of one part of the traffic
                    in the window.
                  properties:
                    by:
                      description: by is Route, Class, PromptTokens or OutputTokens.
                      type: string
                    meanE2E:
                      description: meanE2E is their mean duration.
                      type: string
                    meanQueue:
                      description: 'meanQueue is their mean wait: in the gateway for
                        a route or class, in the engine otherwise.'
                      type: string
                    meanTTFT:
                      description: meanTTFT is their mean time to first token. Only
                        traces give it.
                      type: string
                    requests:
                      description: requests is the number of requests in the part.
                      format: int64
                      type: integer
                    value:
                      description: value names the part, such as a route or 1024–4095.
                      type: string
                  required:
                  - by
                  - requests
                  - value
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              caveats:
                description: caveats say where the evidence is weaker than usual.
                items:
                  type: string
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              citedSnapshots:
                description: citedSnapshots names the pods' snapshots that the answer
                  draws on. Retention keeps them the longest.
                items:
                  type: string
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              coincidentChanges:
                description: coincidentChanges were made near the onset, but cannot
                  produce what was seen.
                items:
                  description: Change is one difference in how the engine is launched.
                  properties:
                    field:
                      description: field is a flag such as --max-num-seqs, or image,
                        env.NAME, resources.limits.cpu and the like.
                      type: string
                    from:
                      description: from is the earlier value, with secrets masked.
                        Unset means that the field was not set.
                      type: string
                    revision:
                      description: revision brought the change. It is unset for a
                        change outside the pod template, such as a ConfigMap or a
                        moved tag.
                      format: int64
                      type: integer
                    time:
                      description: time is when the change began to roll out.
                      format: date-time
                      type: string
                    to:
                      description: to is the later value, with secrets masked. Unset
                        means that the field is no longer set.
                      type: string
                  required:
                  - field
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              concludedAt:
                description: concludedAt is when the answer became final.
                format: date-time
                type: string
              conditions:
                description: conditions are Ready, Reconciling and Stalled. Ready
                  means that the answer is final, not that the workload is healthy.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              configuration:
                description: configuration records how the workload was set up when
                  it was judged.
                properties:
                  changes:
                    description: changes lead from the previous revision to this one,
                      followed by those made outside the pod template.
                    items:
                      description: Change is one difference in how the engine is launched.
                      properties:
                        field:
                          description: field is a flag such as --max-num-seqs, or
                            image, env.NAME, resources.limits.cpu and the like.
                          type: string
                        from:
                          description: from is the earlier value, with secrets masked.
                            Unset means that the field was not set.
                          type: string
                        revision:
                          description: revision brought the change. It is unset for
                            a change outside the pod template, such as a ConfigMap
                            or a moved tag.
                          format: int64
                          type: integer
                        time:
                          description: time is when the change began to roll out.
                          format: date-time
                          type: string
                        to:
                          description: to is the later value, with secrets masked.
                            Unset means that the field is no longer set.
                          type: string
                      required:
                      - field
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  configMaps:
                    additionalProperties:
                      type: string
                    description: configMaps holds a hash of each ConfigMap that the
                      command line depends on.
                    maxProperties: 128
                    type: object
                  container:
                    description: container runs the engine.
                    type: string
                  desiredReplicas:
                    description: desiredReplicas is the number of replicas that the
                      workload asks for. Unset is unknown.
                    format: int32
                    type: integer
                  digest:
                    description: digest is that of the image that really runs, or
                      unknown.
                    type: string
                  engine:
                    description: engine is vllm, sglang or unknown.
                    type: string
                  env:
                    additionalProperties:
                      type: string
                    description: env holds the variables that are known to bear on
                      speed.
                    maxProperties: 128
                    type: object
                  flags:
                    additionalProperties:
                      type: string
                    description: flags are the effective flags, by long name without
                      the leading dashes.
                    maxProperties: 128
                    type: object
                  image:
                    description: image is the container's image as the spec names
                      it, or unknown.
                    type: string
                  model:
                    description: model is what the engine loads, or unknown.
                    type: string
                  modelRevision:
                    description: modelRevision is the model's pinned revision, or
                      unknown.
                    type: string
                  omittedPods:
                    description: omittedPods is the number of replicas that did not
                      fit in pods.
                    format: int32
                    type: integer
                  pods:
                    description: pods describes the replicas, those named in a finding
                      first.
                    items:
                      description: PodRecord describes one replica.
                      properties:
                        counters:
                          description: counters are the pod's last readings, summed
                            over its engines. Unset is unknown.
                          properties:
                            generatedTokens:
                              description: generatedTokens is the total of generated
                                tokens.
                              format: int64
                              type: integer
                            kvCachePercent:
                              description: kvCachePercent is how full the fullest
                                KV cache is.
                              format: int64
                              type: integer
                            preemptions:
                              description: preemptions is the total of preemptions.
                              format: int64
                              type: integer
                            promptTokens:
                              description: promptTokens is the total of prompt tokens.
                              format: int64
                              type: integer
                            requests:
                              description: requests is the total of finished requests.
                              format: int64
                              type: integer
                            running:
                              description: running is the number of requests in the
                                batch.
                              format: int64
                              type: integer
                            waiting:
                              description: waiting is the number of requests in the
                                queue.
                              format: int64
                              type: integer
                          type: object
                        digest:
                          description: digest is set where the pod runs another image
                            than the configuration's.
                          type: string
                        gpuDriver:
                          description: gpuDriver is from the node's labels, or unknown.
                          type: string
                        gpuModel:
                          description: gpuModel is from the node's labels or the GPU
                            exporter, or unknown.
                          type: string
                        kvCacheTokens:
                          description: kvCacheTokens is the size of one engine's KV
                            cache. Unset is unknown.
                          format: int64
                          type: integer
                        lastTermination:
                          description: lastTermination says how the container last
                            ended.
                          properties:
                            exitCode:
                              description: exitCode is the container's exit code.
                              format: int32
                              type: integer
                            reason:
                              description: reason is the kubelet's, such as Error
                                or OOMKilled.
                              type: string
                            time:
                              description: time is when it ended.
                              format: date-time
                              type: string
                          required:
                          - exitCode
                          type: object
                        logEvents:
                          description: logEvents are what was recognised in the current
                            and previous log, rebuilt from parsed fields.
                          items:
                            type: string
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                        name:
                          description: name is the pod's name.
                          type: string
                        node:
                          description: node runs the pod, or is unknown.
                          type: string
                        problem:
                          description: problem says why the pod's metrics could not
                            be read.
                          type: string
                        restarts:
                          description: restarts counts the restarts of the engine's
                            container.
                          format: int32
                          type: integer
                        revision:
                          description: revision is the number of the pod's template.
                          format: int64
                          type: integer
                        role:
                          description: role is prefill or decode, where the two are
                            split.
                          type: string
                        state:
                          description: state is Ready, NotReady, Unschedulable, Terminating,
                            Gone or unknown.
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  rejected:
                    description: rejected says why the engine would refuse this command
                      line.
                    type: string
                  resources:
                    additionalProperties:
                      type: string
                    description: resources holds the container's requests and limits,
                      by names such as limits.cpu.
                    maxProperties: 128
                    type: object
                  revision:
                    description: revision is the number of the current pod template.
                    format: int64
                    type: integer
                  servedNames:
                    description: servedNames are the names under which clients ask
                      for the model.
                    items:
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  unresolved:
                    description: unresolved names the flags and files whose values
                      are unknown.
                    items:
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  version:
                    description: version is the one that the pod reports, or unknown.
                    type: string
                type: object
              earlierLaunch:
                description: |-
                  earlierLaunch is what a changed ConfigMap or a moved image tag is measured against: the launch that an earlier run
                  or another investigation of the target recorded. It is dropped at the end of a run that found no such change,
                  or found the service healthy with it.
                properties:
                  configMaps:
                    additionalProperties:
                      type: string
                    description: configMaps holds a hash of each ConfigMap that the
                      command line depends on.
                    maxProperties: 128
                    type: object
                  container:
                    description: container runs the engine.
                    type: string
                  digest:
                    description: digest is that of the image that really runs, or
                      unknown.
                    type: string
                  engine:
                    description: engine is vllm, sglang or unknown.
                    type: string
                  env:
                    additionalProperties:
                      type: string
                    description: env holds the variables that are known to bear on
                      speed.
                    maxProperties: 128
                    type: object
                  flags:
                    additionalProperties:
                      type: string
                    description: flags are the effective flags, by long name without
                      the leading dashes.
                    maxProperties: 128
                    type: object
                  image:
                    description: image is the container's image as the spec names
                      it, or unknown.
                    type: string
                  model:
                    description: model is what the engine loads, or unknown.
                    type: string
                  modelRevision:
                    description: modelRevision is the model's pinned revision, or
                      unknown.
                    type: string
                  rejected:
                    description: rejected says why the engine would refuse this command
                      line.
                    type: string
                  resources:
                    additionalProperties:
                      type: string
                    description: resources holds the container's requests and limits,
                      by names such as limits.cpu.
                    maxProperties: 128
                    type: object
                  revision:
                    description: revision is the number of the pod template at that
                      time.
                    format: int64
                    type: integer
                  servedNames:
                    description: servedNames are the names under which clients ask
                      for the model.
                    items:
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  time:
                    description: time is when the launch was recorded.
                    format: date-time
                    type: string
                  unresolved:
                    description: unresolved names the flags and files whose values
                      are unknown.
                    items:
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  version:
                    description: version is the one that the pod reports, or unknown.
                    type: string
                required:
                - time
                type: object
              episodes:
                description: episodes lists earlier trouble that is over, the latest
                  first.
                items:
                  description: Episode is a time of trouble that is over.
                  properties:
                    cause:
                      description: cause is the first cause, where one was found with
                        at least Medium confidence.
                      type: string
                    end:
                      description: end is when it ended.
                      format: date-time
                      type: string
                    endedBy:
                      description: endedBy says what happened as it ended, where that
                        can be told.
                      type: string
                    group:
                      description: group names the workload, model or role, where
                        several were judged apart.
                      type: string
                    start:
                      description: start is when it began.
                      format: date-time
                      type: string
                    summary:
                      description: summary says what users saw.
                      type: string
                  required:
                  - summary
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              findings:
                description: findings are the root causes, most likely first. A Healthy
                  workload has none, and consequences are not findings.
                items:
                  description: Finding is one root cause with its evidence.
                  properties:
                    cause:
                      description: cause is a stable token, such as AdmissionLimit.
                        Later releases may add causes.
                      type: string
                    changes:
                      description: changes are those that can produce the mechanism
                        seen, not all that coincide with it.
                      items:
                        description: Change is one difference in how the engine is
                          launched.
                        properties:
                          field:
                            description: field is a flag such as --max-num-seqs, or
                              image, env.NAME, resources.limits.cpu and the like.
                            type: string
                          from:
                            description: from is the earlier value, with secrets masked.
                              Unset means that the field was not set.
                            type: string
                          revision:
                            description: revision brought the change. It is unset
                              for a change outside the pod template, such as a ConfigMap
                              or a moved tag.
                            format: int64
                            type: integer
                          time:
                            description: time is when the change began to roll out.
                            format: date-time
                            type: string
                          to:
                            description: to is the later value, with secrets masked.
                              Unset means that the field is no longer set.
                            type: string
                        required:
                        - field
                        type: object
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                    confidence:
                      description: confidence is High, Medium or Low.
                      enum:
                      - High
                      - Medium
                      - Low
                      type: string
                    consequences:
                      description: consequences are what followed from the cause,
                        in causal order.
                      items:
                        type: string
                      maxItems: 12
                      type: array
                      x-kubernetes-list-type: atomic
                    docs:
                      description: docs is the cause's section of the manual, as a
                        path in whyslow's source tree.
                      type: string
                    evidenceAgainst:
                      description: evidenceAgainst lists what does not fit, or could
                        not be checked.
                      items:
                        description: Observation is one piece of evidence.
                        properties:
                          message:
                            description: message states it, with its numbers.
                            type: string
                          query:
                            description: query is PromQL that shows it, where it comes
                              from a metric.
                            type: string
                        required:
                        - message
                        type: object
                      maxItems: 12
                      type: array
                      x-kubernetes-list-type: atomic
                    evidenceFor:
                      description: evidenceFor lists what supports the finding.
                      items:
                        description: Observation is one piece of evidence.
                        properties:
                          message:
                            description: message states it, with its numbers.
                            type: string
                          query:
                            description: query is PromQL that shows it, where it comes
                              from a metric.
                            type: string
                        required:
                        - message
                        type: object
                      maxItems: 12
                      type: array
                      x-kubernetes-list-type: atomic
                    experiment:
                      description: experiment is a LatencyExperiment manifest that
                        tests the finding on copies of the workload, where one change
                        can.
                      type: string
                    group:
                      description: group names the workload, model and role that the
                        finding concerns, where several were judged apart.
                      type: string
                    maxSaving:
                      description: maxSaving is the most that a fix could take off
                        the mean request. Unset is unknown.
                      type: string
                    mitigations:
                      description: mitigations say what to do, best first.
                      items:
                        type: string
                      maxItems: 8
                      type: array
                      x-kubernetes-list-type: atomic
                    model:
                      description: model is the served model that the finding concerns,
                        where several were judged apart.
                      type: string
                    nextTest:
                      description: nextTest is the cheapest check that would confirm
                        or refute it.
                      type: string
                    over:
                      description: over is true where the trouble has ended, or the
                        blamed changes were taken back. It then gets no proposal.
                      type: boolean
                    pods:
                      description: pods are the replicas at fault. It is unset where
                        the fault is the whole fleet's.
                      items:
                        type: string
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                    refutedIf:
                      description: refutedIf says what would show the finding to be
                        wrong.
                      type: string
                    role:
                      description: role is prefill or decode, where the two were judged
                        apart.
                      type: string
                    summary:
                      description: summary states the cause in one sentence.
                      type: string
                    tested:
                      description: tested is the result of the latest experiment that
                        named this finding.
                      properties:
                        experiment:
                          description: experiment is the LatencyExperiment's name.
                          type: string
                        message:
                          description: message gives the experiment's numbers.
                          type: string
                        outcome:
                          description: outcome is Confirmed, Refuted or Undecided.
                          enum:
                          - Confirmed
                          - Refuted
                          - Undecided
                          type: string
                      required:
                      - experiment
                      - outcome
                      type: object
                  required:
                  - cause
                  - confidence
                  - summary
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              group:
                description: group names the workload, model or role that stages and
                  signals describe, where several were judged apart. It is the worst
                  one.
                type: string
              groups:
                description: groups holds the verdict on each workload, model and
                  role, the worst first, where several were judged apart.
                items:
                  description: GroupVerdict is the verdict on one workload, model
                    and role.
                  properties:
                    name:
                      description: name is that of the group.
                      type: string
                    summary:
                      description: summary gives the reason for the verdict.
                      type: string
                    verdict:
                      description: verdict is Healthy, Degraded or Inconclusive.
                      enum:
                      - Healthy
                      - Degraded
                      - Inconclusive
                      type: string
                  required:
                  - name
                  - summary
                  - verdict
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              headroom:
                description: headroom says how much more load the service can take.
                  It is unset where the evidence allows no forecast.
                properties:
                  capacity:
                    description: capacity is the most requests per second that all
                      replicas together complete.
                    properties:
                      estimate:
                        description: estimate is the likeliest value.
                        type: string
                      high:
                        description: high is the most that the evidence allows.
                        type: string
                      low:
                        description: low is the least that the evidence allows.
                        type: string
                    required:
                    - estimate
                    - high
                    - low
                    type: object
                  limit:
                    description: 'limit is what bounds the capacity: Prefill, Decode,
                      MaxNumSeqs or KVCache.'
                    type: string
                  peakRate:
                    description: peakRate is the highest load in the history that
                      was read, in requests per second.
                    type: string
                  replicas:
                    description: replicas is the number that the figures are for.
                    format: int32
                    type: integer
                  timesPeak:
                    description: timesPeak is the capacity, within the objectives
                      where there are some, as a multiple of the peak.
                    properties:
                      estimate:
                        description: estimate is the likeliest value.
                        type: string
                      high:
                        description: high is the most that the evidence allows.
                        type: string
                      low:
                        description: low is the least that the evidence allows.
                        type: string
                    required:
                    - estimate
                    - high
                    - low
                    type: object
                  withinObjectives:
                    description: withinObjectives is the most at which every objective
                      on a latency holds.
                    properties:
                      estimate:
                        description: estimate is the likeliest value.
                        type: string
                      high:
                        description: high is the most that the evidence allows.
                        type: string
                      low:
                        description: low is the least that the evidence allows.
                        type: string
                    required:
                    - estimate
                    - high
                    - low
                    type: object
                required:
                - capacity
                - limit
                - peakRate
                - replicas
                - timesPeak
                type: object
              load:
                description: load is one replica's share of the window's traffic,
                  as an experiment or whyslow replay can send it again.
                properties:
                  burstiness:
                    description: 'burstiness is as in vllm bench serve: 1, the default,
                      gives Poisson arrivals, and less gives bursts.'
                    maxLength: 16
                    pattern: ^[0-9]+([.][0-9]+)?$
                    type: string
                  name:
                    description: name labels the class in results, such as chat or
                      batch.
                    maxLength: 32
                    pattern: ^[a-zA-Z0-9][-_.a-zA-Z0-9]*$
                    type: string
                  outputTokens:
                    description: outputTokens is the length of an answer.
                    properties:
                      max:
                        description: max cuts the tail. Unset, it is not cut.
                        format: int32
                        maximum: 2000000
                        minimum: 1
                        type: integer
                      mean:
                        description: mean is the mean length.
                        format: int32
                        maximum: 2000000
                        minimum: 1
                        type: integer
                      spread:
                        description: spread is the standard deviation of the logarithm.
                          Unset gives the mean every time, and 1 a long tail.
                        maxLength: 16
                        pattern: ^[0-9]+([.][0-9]+)?$
                        type: string
                    required:
                    - mean
                    type: object
                  promptTokens:
                    description: promptTokens is the length of a prompt.
                    properties:
                      max:
                        description: max cuts the tail. Unset, it is not cut.
                        format: int32
                        maximum: 2000000
                        minimum: 1
                        type: integer
                      mean:
                        description: mean is the mean length.
                        format: int32
                        maximum: 2000000
                        minimum: 1
                        type: integer
                      spread:
                        description: spread is the standard deviation of the logarithm.
                          Unset gives the mean every time, and 1 a long tail.
                        maxLength: 16
                        pattern: ^[0-9]+([.][0-9]+)?$
                        type: string
                    required:
                    - mean
                    type: object
                  rate:
                    description: rate is the requests per second that one replica
                      gets.
                    maxLength: 16
                    pattern: ^[0-9]+([.][0-9]+)?$
                    type: string
                  sharedPrefixTokens:
                    description: sharedPrefixTokens is the number of tokens with which
                      all prompts of the class begin alike.
                    format: int32
                    maximum: 2000000
                    minimum: 0
                    type: integer
                required:
                - name
                - outputTokens
                - promptTokens
                - rate
                type: object
              missingSignals:
                description: missingSignals lists what could not be seen, and how
                  to get it.
                items:
                  description: MissingSignal is something that could not be seen.
                  properties:
                    message:
                      description: message says what it would tell, and how to get
                        it.
                      type: string
                    signal:
                      description: signal is a stable token, such as GPU or Gateway.
                      type: string
                  required:
                  - message
                  - signal
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              objectives:
                description: objectives holds the result of each objective, for each
                  model and role.
                items:
                  description: ObjectiveResult says whether an objective held in the
                    window.
                  properties:
                    group:
                      description: group names the workload, model or role, where
                        several were judged apart.
                      type: string
                    max:
                      description: max is a duration such as 800ms or, for ErrorRate,
                        a percentage such as 1%.
                      maxLength: 32
                      type: string
                    message:
                      description: message says why a result is Undecidable, or where
                        it was measured if not at the engine.
                      type: string
                    metric:
                      description: |-
                        metric is TTFT (time to first token), ITL (the gap between tokens), TPOT (a request's mean gap),
                        E2E (the whole request) or ErrorRate.
                      enum:
                      - TTFT
                      - ITL
                      - TPOT
                      - E2E
                      - ErrorRate
                      type: string
                    observations:
                      description: observations is the number of measurements behind
                        the result.
                      format: int64
                      type: integer
                    observed:
                      description: observed is what was measured. A percentile is
                        known only to its bucket, so it reads like 0.5–0.75s.
                      type: string
                    percentile:
                      description: percentile is the share of observations that must
                        be within max. Unset means p95. ErrorRate has none.
                      enum:
                      - p50
                      - p75
                      - p90
                      - p95
                      - p99
                      - p99.9
                      type: string
                    result:
                      description: result is Met, Missed or Undecidable.
                      type: string
                  required:
                  - max
                  - metric
                  - result
                  type: object
                  x-kubernetes-validations:
                  - message: an ErrorRate objective has no percentile
                    rule: self.metric != 'ErrorRate' || !has(self.percentile)
                  - message: max of an ErrorRate objective is a percentage below 100,
                      such as 1%
                    rule: self.metric != 'ErrorRate' || self.max.matches('^[0-9]{1,2}([.][0-9]+)?%$')
                  - message: max of a latency objective is a positive duration with
                      a unit, such as 800ms or 2.5s
                    rule: self.metric == 'ErrorRate' || (self.max.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                      && duration(self.max) > duration('0s'))
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: observedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              observedRerun:
                description: observedRerun is the value of the whyslow.dev/rerun annotation
                  that this status describes.
                type: string
              onset:
                description: onset is when the trouble began. It is unset where the
                  service was slow for as long as there is data.
                format: date-time
                type: string
              proposals:
                description: proposals say what to do about the findings, best first.
                items:
                  description: 'Proposal is one way to deal with a finding: an action
                    that can be approved, or steps for a person.'
                  properties:
                    action:
                      description: action is what a Mitigation would do. It is unset
                        where only a person can act.
                      properties:
                        isolate:
                          description: isolate takes a pod out of routing and keeps
                            it running.
                          properties:
                            keepFor:
                              default: 1h
                              description: keepFor is how long the pod is kept at
                                least, from 1s to 168h. After that it is evicted,
                                once its node is cordoned.
                              maxLength: 32
                              type: string
                              x-kubernetes-validations:
                              - message: keepFor must be a duration from 1s to 168h,
                                  such as 1h
                                rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                                  && duration(self) >= duration('1s') && duration(self)
                                  <= duration('168h')
                            pod:
                              description: pod is the pod's name.
                              maxLength: 253
                              minLength: 1
                              type: string
                            uid:
                              description: uid tells the pod from a later one of the
                                same name.
                              maxLength: 64
                              minLength: 1
                              type: string
                          required:
                          - pod
                          - uid
                          type: object
                        rateLimit:
                          description: rateLimit rejects what the service cannot take.
                          properties:
                            inPlace:
                              description: inPlace is Never (the default), IfNeeded
                                or Always. It matters only to the Engine limiter.
                              enum:
                              - Never
                              - IfNeeded
                              - Always
                              type: string
                            liftWhenLoadFits:
                              description: liftWhenLoadFits ends the limit once the
                                service could take all its requests again. Proposals
                                set it.
                              type: boolean
                            proxyReplicas:
                              description: proxyReplicas is the number of proxies
                                that share the limit, each counting for itself. Unset,
                                their pods are counted.
                              format: int32
                              maximum: 10000
                              minimum: 1
                              type: integer
                            requestsInFlight:
                              description: |-
                                requestsInFlight counts running and waiting requests. Every limiter can enforce it.
                                Where both limits are set, it is used only by a limiter that cannot enforce a rate.
                              format: int32
                              maximum: 1000000
                              minimum: 1
                              type: integer
                            requestsPerSecond:
                              description: requestsPerSecond is a decimal number such
                                as "7.5". Envoy Gateway and Traefik can enforce it.
                              maxLength: 12
                              type: string
                              x-kubernetes-validations:
                              - message: requestsPerSecond is a positive number in
                                  quotes, such as "7.5"
                                rule: self.matches('^[0-9]{1,6}([.][0-9]{1,3})?$')
                                  && double(self) > 0.0
                            via:
                              description: via is EnvoyGateway, Traefik, Istio or
                                Engine. Unset, it is the gateway that fronts the target
                                or, with none, Engine, which restarts the pods.
                              enum:
                              - EnvoyGateway
                              - Traefik
                              - Istio
                              - Engine
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: set requestsPerSecond, requestsInFlight or both
                            rule: has(self.requestsPerSecond) || has(self.requestsInFlight)
                        reconfigure:
                          description: reconfigure changes named settings of the engine's
                            container.
                          properties:
                            inPlace:
                              description: inPlace is Never (the default), IfNeeded
                                or Always.
                              enum:
                              - Never
                              - IfNeeded
                              - Always
                              type: string
                            settings:
                              description: settings are changed together, in one rollout.
                              items:
                                description: Setting is one value to change.
                                properties:
                                  field:
                                    description: |-
                                      field is an engine flag such as --max-num-seqs, or image, env.NAME, resources.limits.cpu,
                                      livenessProbe.timeoutSeconds and the like. Only fields that bear on latency and hold no secret can be changed.
                                    maxLength: 128
                                    pattern: ^(--[a-z0-9-]+|image|env\.[A-Za-z0-9_]+|resources\.(limits|requests)\.(cpu|memory)|(liveness|readiness|startup)Probe\.(timeoutSeconds|periodSeconds|failureThreshold))$
                                    type: string
                                  from:
                                    description: from is the present value. Unset
                                      means that the field is not set. A switch is
                                      "true" or "false".
                                    maxLength: 512
                                    type: string
                                  to:
                                    description: to is the new value. Unset removes
                                      the field.
                                    maxLength: 512
                                    type: string
                                required:
                                - field
                                type: object
                              maxItems: 16
                              minItems: 1
                              type: array
                              x-kubernetes-list-map-keys:
                              - field
                              x-kubernetes-list-type: map
                          required:
                          - settings
                          type: object
                        restart:
                          description: restart evicts a pod.
                          properties:
                            pod:
                              description: pod is the pod's name.
                              maxLength: 253
                              minLength: 1
                              type: string
                            uid:
                              description: uid tells the pod from a later one of the
                                same name.
                              maxLength: 64
                              minLength: 1
                              type: string
                          required:
                          - pod
                          - uid
                          type: object
                        rollback:
                          description: rollback returns a Deployment to an earlier
                            pod template.
                          properties:
                            fromTemplateHash:
                              description: fromTemplateHash is the pod-template-hash
                                of the bad template. With any third template the action
                                is stale.
                              maxLength: 63
                              minLength: 1
                              type: string
                            inPlace:
                              description: inPlace is Never (the default), IfNeeded
                                or Always.
                              enum:
                              - Never
                              - IfNeeded
                              - Always
                              type: string
                            replicaSet:
                              description: replicaSet holds the template to return
                                to. For a StatefulSet or a LeaderWorkerSet it names
                                a ControllerRevision.
                              maxLength: 253
                              minLength: 1
                              type: string
                            templateHash:
                              description: 'templateHash is that ReplicaSet''s pod-template-hash
                                label: what follows the workload''s name in the revision''s.'
                              maxLength: 63
                              minLength: 1
                              type: string
                          required:
                          - fromTemplateHash
                          - replicaSet
                          - templateHash
                          type: object
                          x-kubernetes-validations:
                          - message: templateHash and fromTemplateHash must differ
                            rule: self.templateHash != self.fromTemplateHash
                        scale:
                          description: scale adds replicas.
                          properties:
                            from:
                              description: from is the present count, or the autoscaler's
                                present minimum.
                              format: int32
                              minimum: 0
                              type: integer
                            replicas:
                              description: replicas is the count to reach.
                              format: int32
                              maximum: 10000
                              minimum: 1
                              type: integer
                          required:
                          - from
                          - replicas
                          type: object
                          x-kubernetes-validations:
                          - message: replicas must be above from
                            rule: self.replicas > self.from
                        separateTraffic:
                          description: separateTraffic sends some requests to a pool
                            of their own.
                          properties:
                            header:
                              description: header picks the requests that carry it.
                              properties:
                                name:
                                  description: name is the header's name. It cannot
                                    be one that carries credentials.
                                  maxLength: 128
                                  pattern: ^[A-Za-z0-9_-]+$
                                  type: string
                                  x-kubernetes-validations:
                                  - message: 'a Mitigation holds no secret: match
                                      a header that carries no credential'
                                    rule: '!self.lowerAscii().matches(''authorization|cookie|api[-_]?key|token|secret'')'
                                value:
                                  description: value is the header's value.
                                  maxLength: 256
                                  minLength: 1
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            httpRoute:
                              description: httpRoute names a route that leads to the
                                target.
                              maxLength: 253
                              minLength: 1
                              type: string
                            pathPrefix:
                              description: pathPrefix picks the requests below a path.
                              maxLength: 256
                              pattern: ^/[-A-Za-z0-9/._~]*$
                              type: string
                            replicas:
                              description: replicas is the size of the new pool. The
                                target keeps its own.
                              format: int32
                              maximum: 1000
                              minimum: 1
                              type: integer
                          required:
                          - httpRoute
                          - replicas
                          type: object
                          x-kubernetes-validations:
                          - message: set header, pathPrefix or both
                            rule: has(self.header) || has(self.pathPrefix)
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of rollback, rateLimit, scale, reconfigure,
                          isolate, restart and separateTraffic
                        rule: '[has(self.rollback), has(self.rateLimit), has(self.scale),
                          has(self.reconfigure), has(self.isolate), has(self.restart),
                          has(self.separateTraffic)].exists_one(set, set)'
                    cause:
                      description: cause is that of the finding which the proposal
                        answers.
                      type: string
                    change:
                      description: change says what would be done, and where its values
                        come from.
                      type: string
                    confidence:
                      description: confidence is that of the finding.
                      enum:
                      - High
                      - Medium
                      - Low
                      type: string
                    cost:
                      description: 'cost says what it takes: rejected requests, a
                        restart and a cold cache, a spare GPU.'
                      type: string
                    effect:
                      description: effect says what should follow.
                      type: string
                    forecast:
                      description: forecast gives that in figures, where the model
                        reproduces the trouble and can judge the change.
                      properties:
                        load:
                          description: load is the traffic as a share of the capacity.
                          properties:
                            estimate:
                              description: estimate is the likeliest value.
                              type: string
                            high:
                              description: high is the most that the evidence allows.
                              type: string
                            low:
                              description: low is the least that the evidence allows.
                              type: string
                          required:
                          - estimate
                          - high
                          - low
                          type: object
                        meanE2E:
                          description: meanE2E is unset where the queue would still
                            grow.
                          properties:
                            estimate:
                              description: estimate is the likeliest value.
                              type: string
                            high:
                              description: high is the most that the evidence allows.
                              type: string
                            low:
                              description: low is the least that the evidence allows.
                              type: string
                          required:
                          - estimate
                          - high
                          - low
                          type: object
                        meanITL:
                          description: meanITL is the gap between tokens.
                          properties:
                            estimate:
                              description: estimate is the likeliest value.
                              type: string
                            high:
                              description: high is the most that the evidence allows.
                              type: string
                            low:
                              description: low is the least that the evidence allows.
                              type: string
                          required:
                          - estimate
                          - high
                          - low
                          type: object
                        meanTTFT:
                          description: meanTTFT is unset where the queue would still
                            grow.
                          properties:
                            estimate:
                              description: estimate is the likeliest value.
                              type: string
                            high:
                              description: high is the most that the evidence allows.
                              type: string
                            low:
                              description: low is the least that the evidence allows.
                              type: string
                          required:
                          - estimate
                          - high
                          - low
                          type: object
                      required:
                      - load
                      - meanITL
                      type: object
                    group:
                      description: group names the workload, model and role that it
                        is for, where several were judged apart.
                      type: string
                    manifest:
                      description: manifest is a Mitigation for the action, ready
                        to apply or commit.
                      type: string
                    name:
                      description: name is unique among the proposals, and is what
                        `whyslow approve` takes, such as rollback or rate-limit.
                      type: string
                    settings:
                      description: settings are the values that it replaces, as data,
                        also where only a person can act.
                      items:
                        description: ProposedSetting is one value that a proposal
                          replaces.
                        properties:
                          field:
                            description: field is as in a Change, or replicas, rateLimit.requestsPerSecond
                              or rateLimit.requestsInFlight.
                            type: string
                          from:
                            description: from is the present value. It is unset where
                              there is none, or that is unknown.
                            type: string
                          to:
                            description: to is the new value. Unset removes the setting.
                            type: string
                        required:
                        - field
                        type: object
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                    steps:
                      description: 'steps are for a person: in place of an action,
                        or beside it.'
                      items:
                        description: Step is something for a person to do.
                        properties:
                          command:
                            description: command is a shell command that does it.
                            type: string
                          description:
                            description: description says what to do.
                            type: string
                          yaml:
                            description: yaml is an object to apply, or the fields
                              to merge into one.
                            type: string
                        required:
                        - description
                        type: object
                      maxItems: 8
                      type: array
                      x-kubernetes-list-type: atomic
                    wayBack:
                      description: wayBack says how it is undone.
                      type: string
                  required:
                  - cause
                  - change
                  - confidence
                  - name
                  type: object
                maxItems: 12
                type: array
                x-kubernetes-list-type: atomic
              ruledOut:
                description: ruledOut lists causes that the evidence speaks against.
                items:
                  description: RuledOut is a cause that the evidence speaks against.
                  properties:
                    cause:
                      description: cause is the token of the cause.
                      type: string
                    reason:
                      description: reason gives the numbers.
                      type: string
                  required:
                  - cause
                  - reason
                  type: object
                maxItems: 48
                type: array
                x-kubernetes-list-type: atomic
              signals:
                description: signals compare the baseline with the window.
                items:
                  description: Signal is one measurement in the baseline and in the
                    window.
                  properties:
                    baseline:
                      description: baseline is a decimal number. Unset is unknown.
                      type: string
                    name:
                      description: name is a stable token, such as MeanTTFT or KVUsage.
                      type: string
                    query:
                      description: query is PromQL that shows the signal.
                      type: string
                    unit:
                      description: 'unit is the unit of both values: seconds, ratio,
                        requests, tokens, perSecond and so on.'
                      type: string
                    window:
                      description: window is a decimal number. Unset is unknown.
                      type: string
                  required:
                  - name
                  - unit
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              slowestRequests:
                description: slowestRequests are the slowest traced requests of the
                  window, slowest first.
                items:
                  description: TracedRequest points to one request's trace.
                  properties:
                    e2e:
                      description: e2e is the request's duration in the engine.
                      type: string
                    pod:
                      description: pod served the request.
                      type: string
                    traceID:
                      description: traceID is the trace's id in hexadecimal.
                      type: string
                  required:
                  - e2e
                  - traceID
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              snapshot:
                description: snapshot names the EvidenceSnapshot that holds what was
                  judged. It is unset where the operator keeps no snapshots.
                type: string
              sources:
                description: sources says where evidence was sought, and with what
                  success.
                items:
                  description: SourceStatus reports on one source of evidence.
                  properties:
                    message:
                      description: message says what went wrong.
                      type: string
                    name:
                      description: name is the source, such as pods, logs, traces,
                        kubernetes, snapshots or prometheus/NAME.
                      type: string
                    state:
                      description: state is Complete, Partial or Failed.
                      type: string
                  required:
                  - name
                  - state
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              stages:
                description: stages split the mean request into parts that add up.
                items:
                  description: Stage is one part of a request's time.
                  properties:
                    baseline:
                      description: baseline is the mean in the baseline. Unset is
                        unknown.
                      type: string
                    name:
                      description: name is BeforeEngine, Queue, Prefill, Decode or
                        FrontEnd.
                      type: string
                    slowdownPercent:
                      description: slowdownPercent is this stage's share of all the
                        time that was added. It is unset where there is no slowdown
                        to share.
                      format: int32
                      type: integer
                    window:
                      description: window is the mean in the window. Unset is unknown.
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              startedAt:
                description: startedAt is when this run began.
                format: date-time
                type: string
              summary:
                description: summary gives the reason for the verdict. For Inconclusive
                  it says what would decide it.
                type: string
              symptoms:
                description: 'symptoms say what users see: SlowFirstToken, SlowStreaming,
                  TailLatency or Incomplete.'
                items:
                  type: string
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              target:
                description: target names what was investigated, such as Deployment/chat.
                type: string
              trend:
                description: 'trend says how the trouble stood at the end of the window:
                  Over, Steady or Worsening.'
                type: string
              unexplained:
                description: unexplained is the time that the mean request gained,
                  and that no finding accounts for.
                type: string
              verdict:
                description: verdict is Healthy, Degraded or Inconclusive. Where workloads,
                  models or roles are judged apart, it is the worst.
                enum:
                - Healthy
                - Degraded
                - Inconclusive
                type: string
              window:
                description: window is the time that was judged. It is unset for dumps
                  without timestamps.
                properties:
                  end:
                    description: end is an RFC 3339 time after start.
                    format: date-time
                    pattern: ^[12][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[+-][01][0-9]:[0-5][0-9])$
                    type: string
                  start:
                    description: start is an RFC 3339 time, such as 2026-10-01T10:05:00Z.
                    format: date-time
                    pattern: ^[12][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[+-][01][0-9]:[0-5][0-9])$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: end must be after start
                  rule: '!has(self.start) || !has(self.end) || self.start < self.end'
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/name: whyslow
  name: clusterlatencypolicies.whyslow.dev
spec:
  group: whyslow.dev
  names:
    categories:
    - whyslow
    kind: ClusterLatencyPolicy
    listKind: ClusterLatencyPolicyList
    plural: clusterlatencypolicies
    shortNames:
    - clp
    singular: clusterlatencypolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .status.coveredPods
      name: Pods
      type: integer
    - jsonPath: .status.unscrapablePods
      name: Unscrapable
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.missedPods
      name: Missed
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ClusterLatencyPolicy is the platform team's rule for workloads
          across namespaces.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec says which pods to record, and how much to keep.
            properties:
              actions:
                description: actions limits or pauses Mitigations of the selected
                  workloads. Unset, this policy restricts none.
                properties:
                  allowed:
                    description: allowed lists the actions that may be taken. Unset,
                      all may.
                    items:
                      description: ActionType names a kind of action.
                      enum:
                      - Rollback
                      - RateLimit
                      - Scale
                      - Reconfigure
                      - Isolate
                      - Restart
                      - SeparateTraffic
                      type: string
                    maxItems: 7
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: set
                  coolDown:
                    description: coolDown is the least time between two actions on
                      one workload, from 0s to 24h. It cannot shorten the operator's
                      own.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: coolDown must be a duration from 0s to 24h, such as
                        10m
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        >= duration('0s') && duration(self) <= duration('24h')
                  paused:
                    description: paused holds back every action that has not been
                      made yet. Undoing one stays possible.
                    type: boolean
                  requireExperiment:
                    description: requireExperiment refuses a Reconfigure whose spec.experiment
                      is unset.
                    type: boolean
                type: object
              investigations:
                description: investigations tunes the automatic investigations. With
                  this or objectives set, a crash opens one too.
                properties:
                  coolDown:
                    description: coolDown is how long a workload must be free of trouble
                      for its incident to be over, from 5s to 24h. Unset means 30m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: coolDown must be a duration from 5s to 24h, such as
                        30m
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        >= duration('5s') && duration(self) <= duration('24h')
                  keepFor:
                    description: keepFor is how long after its end such an investigation
                      is deleted, from 5s to 2160h. Unset means 168h.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: keepFor must be a duration from 5s to 2160h, such as
                        168h
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        >= duration('5s') && duration(self) <= duration('2160h')
                  maxPerDay:
                    description: maxPerDay is the most investigations that this policy
                      opens in any 24 hours. Unset means 10.
                    format: int32
                    maximum: 100
                    minimum: 1
                    type: integer
                  minSamples:
                    description: minSamples is the number of observations in the window
                      below which an objective does not count as missed. Unset means
                      50.
                    format: int32
                    minimum: 1
                    type: integer
                  missedFor:
                    description: missedFor is how long an objective must stay missed,
                      from 0s to 1h. Unset means 3m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: missedFor must be a duration from 0s to 1h, such as
                        3m
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        <= duration('1h')
                  window:
                    description: window is the time over which objectives are measured,
                      from 5s to 30m. Unset means 2m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: window must be a duration from 5s to 30m, such as 2m
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        >= duration('5s') && duration(self) <= duration('30m')
                type: object
              mode:
                default: Record
                description: mode is Record (the default), Capture or Enforce. Where
                  several policies select a pod, the strictest holds.
                enum:
                - Record
                - Capture
                - Enforce
                type: string
              namespaceSelector:
                description: namespaceSelector picks namespaces by their labels. Unset,
                  all are picked.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              objectives:
                description: objectives are defaults, for the workloads that no LatencyPolicy
                  gives any. A workload that keeps missing one is investigated.
                items:
                  description: Objective is a limit on a latency percentile, or on
                    the share of requests that fail.
                  properties:
                    max:
                      description: max is a duration such as 800ms or, for ErrorRate,
                        a percentage such as 1%.
                      maxLength: 32
                      type: string
                    metric:
                      description: |-
                        metric is TTFT (time to first token), ITL (the gap between tokens), TPOT (a request's mean gap),
                        E2E (the whole request) or ErrorRate.
                      enum:
                      - TTFT
                      - ITL
                      - TPOT
                      - E2E
                      - ErrorRate
                      type: string
                    percentile:
                      description: percentile is the share of observations that must
                        be within max. Unset means p95. ErrorRate has none.
                      enum:
                      - p50
                      - p75
                      - p90
                      - p95
                      - p99
                      - p99.9
                      type: string
                  required:
                  - max
                  - metric
                  type: object
                  x-kubernetes-validations:
                  - message: an ErrorRate objective has no percentile
                    rule: self.metric != 'ErrorRate' || !has(self.percentile)
                  - message: max of an ErrorRate objective is a percentage below 100,
                      such as 1%
                    rule: self.metric != 'ErrorRate' || self.max.matches('^[0-9]{1,2}([.][0-9]+)?%$')
                  - message: max of a latency objective is a positive duration with
                      a unit, such as 800ms or 2.5s
                    rule: self.metric == 'ErrorRate' || (self.max.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                      && duration(self.max) > duration('0s'))
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              retention:
                description: retention limits the snapshots of the picked namespaces.
                  Where several policies set a limit, the lowest holds.
                properties:
                  maxAge:
                    description: maxAge is how long a snapshot is kept, from 1m to
                      8760h. Unset means 168h.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: maxAge must be a duration from 1m to 8760h, such as
                        168h
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        >= duration('1m') && duration(self) <= duration('8760h')
                  maxClusterSize:
                    description: maxClusterSize is the size of all snapshots of the
                      cluster together, whatever namespaceSelector says, from 1Mi
                      to 1Gi. Unset means 64Mi.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: maxClusterSize must be a size from 1Mi to 1Gi, such
                        as 64Mi
                      rule: self.matches('^[0-9]{1,7}[KMG]i$') && quantity(self).compareTo(quantity('1Mi'))
                        >= 0 && quantity(self).compareTo(quantity('1Gi')) <= 0
                  maxPerWorkload:
                    description: maxPerWorkload is how many snapshots of one workload
                      are kept. Unset means 20.
                    format: int32
                    maximum: 1000
                    minimum: 2
                    type: integer
                type: object
              selector:
                description: selector picks pods by their labels, which are those
                  of a workload's pod template.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-validations:
                - message: 'selector must not be empty: give a label of the engine''s
                    pods, such as matchLabels: {app: chat}'
                  rule: (has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions)
                    && size(self.matchExpressions) > 0)
            required:
            - selector
            type: object
          status:
            default:
              observedGeneration: -1
            description: status says what is covered. The operator sets it.
            properties:
              conditions:
                description: conditions are Ready, Reconciling, Stalled and Measuring.
                  Ready means that the policy is in force, whether or not every pod
                  answers.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              coveredPods:
                description: coveredPods counts the running pods that the policy selects.
                format: int32
                type: integer
              failOpenPods:
                description: failOpenPods counts the covered pods that could be deleted
                  without a snapshot while the operator is down.
                format: int32
                type: integer
              incidents:
                description: incidents lists the workloads that are in trouble, or
                  were within the cool-down.
                items:
                  description: Incident is one spell of trouble of one workload.
                  properties:
                    investigation:
                      description: investigation names what was opened for it. It
                        is unset until missedFor has passed, and while maxPerDay is
                        used up.
                      type: string
                    lastSeen:
                      description: lastSeen is when the trouble was last seen.
                      format: date-time
                      type: string
                    reason:
                      description: reason is ObjectiveMissed or PodCrashed.
                      type: string
                    since:
                      description: since is when the trouble was first seen.
                      format: date-time
                      type: string
                    workload:
                      description: workload is its kind and name, such as Deployment/chat.
                        A ClusterLatencyPolicy puts the namespace in front.
                      maxLength: 384
                      type: string
                  required:
                  - lastSeen
                  - reason
                  - since
                  - workload
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - workload
                x-kubernetes-list-type: map
              missed:
                description: missed names the first of those pods, as NAMESPACE/NAME.
                items:
                  type: string
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              missedPods:
                description: missedPods counts the running vLLM pods of its namespaces
                  that neither it nor a policy as strict selects.
                format: int32
                type: integer
              observedGeneration:
                description: observedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              openedAt:
                description: openedAt holds the times at which the policy opened an
                  investigation in the last 24 hours.
                items:
                  format: date-time
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              unscrapable:
                description: unscrapable names the first of those pods, and says why.
                items:
                  description: UnscrapablePod is a covered pod whose metrics cannot
                    be read.
                  properties:
                    message:
                      description: message names the cause and what to do about it.
                      type: string
                    name:
                      description: name is the pod's name.
                      type: string
                    namespace:
                      description: namespace is the pod's namespace.
                      type: string
                    reason:
                      description: reason is a stable token, such as ConnectionRefused.
                      type: string
                  required:
                  - name
                  - namespace
                  - reason
                  type: object
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              unscrapablePods:
                description: unscrapablePods counts the covered pods whose last scrape
                  failed.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/name: whyslow
  name: evidencesnapshots.whyslow.dev
spec:
  group: whyslow.dev
  names:
    categories:
    - whyslow
    kind: EvidenceSnapshot
    listKind: EvidenceSnapshotList
    plural: evidencesnapshots
    shortNames:
    - esnap
    singular: evidencesnapshot
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.workload
      name: Workload
      type: string
    - jsonPath: .spec.reason
      name: Reason
      type: string
    - jsonPath: .spec.requestedBy
      name: By
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.pod
      name: Pod
      priority: 1
      type: string
    - jsonPath: .spec.countersAt
      name: Counters
      priority: 1
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          EvidenceSnapshot is an immutable record of one container's life, or of what an investigation judged.
          Only the operator writes it. `whyslow snapshot export` turns it into a recording.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec is the record.
            properties:
              container:
                description: container is the name of the engine's container.
                maxLength: 63
                type: string
              countersAt:
                description: countersAt is the time of the newest engine counters.
                  It is unset where none could be read.
                format: date-time
                type: string
              data:
                description: 'data is the compressed recording: masked objects, metrics,
                  recognised log lines and traces.'
                format: byte
                maxLength: 262144
                type: string
              exitCode:
                description: exitCode is the container's exit status, where it had
                  ended.
                format: int32
                type: integer
              formatVersion:
                description: formatVersion is the version of data's encoding.
                format: int32
                minimum: 1
                type: integer
              notes:
                description: notes say what is missing or was thinned, and why.
                items:
                  maxLength: 512
                  type: string
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              pod:
                description: pod is the pod's name. It is unset in an investigation's
                  snapshot.
                maxLength: 253
                type: string
              reason:
                description: reason says why the snapshot was taken.
                enum:
                - Deleted
                - Evicted
                - EvictedByNode
                - Crashed
                - OOMKilled
                - ProbeFailed
                - Requested
                - Mitigation
                - Investigation
                type: string
              requestedBy:
                description: |-
                  requestedBy is the user who asked for the deletion or the eviction, or the Mitigation or LatencyInvestigation that
                  the snapshot was taken for. It is unset where the operator learned of the pod's end only afterwards.
                maxLength: 512
                type: string
              takenAt:
                description: takenAt is when the snapshot was begun.
                format: date-time
                type: string
              workload:
                description: workload is the pod's workload or the investigation's
                  target, such as Deployment/chat.
                maxLength: 1024
                type: string
            required:
            - data
            - formatVersion
            - reason
            - takenAt
            - workload
            type: object
            x-kubernetes-validations:
            - message: a snapshot is evidence, and cannot be changed
              rule: self == oldSelf
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.pod
    - jsonPath: .spec.workload
    served: true
    storage: true
    subresources: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/name: whyslow
  name: latencypolicies.whyslow.dev
spec:
  group: whyslow.dev
  names:
    categories:
    - whyslow
    kind: LatencyPolicy
    listKind: LatencyPolicyList
    plural: latencypolicies
    shortNames:
    - lp
    singular: latencypolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .status.coveredPods
      name: Pods
      type: integer
    - jsonPath: .status.unscrapablePods
      name: Unscrapable
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.missedPods
      name: Missed
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: LatencyPolicy records the workloads of its namespace that it
          selects, and investigates their incidents.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec says which pods to record, and when to investigate them.
            properties:
              approvedActions:
                description: |-
                  approvedActions are approved in advance for the investigations that this policy opens, in the name of whoever
                  last changed this spec. Unset, actions are only proposed.
                items:
                  description: ActionType names a kind of action.
                  enum:
                  - Rollback
                  - RateLimit
                  - Scale
                  - Reconfigure
                  - Isolate
                  - Restart
                  - SeparateTraffic
                  type: string
                maxItems: 7
                minItems: 1
                type: array
                x-kubernetes-list-type: set
              dailyBudget:
                description: dailyBudget is the most Mitigations that approvedActions
                  creates in any 24 hours. Unset means 1.
                format: int32
                maximum: 100
                minimum: 1
                type: integer
              investigations:
                description: investigations tunes the automatic investigations. With
                  this or objectives set, a crash opens one too.
                properties:
                  coolDown:
                    description: coolDown is how long a workload must be free of trouble
                      for its incident to be over, from 5s to 24h. Unset means 30m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: coolDown must be a duration from 5s to 24h, such as
                        30m
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        >= duration('5s') && duration(self) <= duration('24h')
                  keepFor:
                    description: keepFor is how long after its end such an investigation
                      is deleted, from 5s to 2160h. Unset means 168h.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: keepFor must be a duration from 5s to 2160h, such as
                        168h
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        >= duration('5s') && duration(self) <= duration('2160h')
                  maxPerDay:
                    description: maxPerDay is the most investigations that this policy
                      opens in any 24 hours. Unset means 10.
                    format: int32
                    maximum: 100
                    minimum: 1
                    type: integer
                  minSamples:
                    description: minSamples is the number of observations in the window
                      below which an objective does not count as missed. Unset means
                      50.
                    format: int32
                    minimum: 1
                    type: integer
                  missedFor:
                    description: missedFor is how long an objective must stay missed,
                      from 0s to 1h. Unset means 3m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: missedFor must be a duration from 0s to 1h, such as
                        3m
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        <= duration('1h')
                  window:
                    description: window is the time over which objectives are measured,
                      from 5s to 30m. Unset means 2m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: window must be a duration from 5s to 30m, such as 2m
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        >= duration('5s') && duration(self) <= duration('30m')
                type: object
              mode:
                default: Record
                description: mode is Record (the default), Capture or Enforce. Where
                  several policies select a pod, the strictest holds.
                enum:
                - Record
                - Capture
                - Enforce
                type: string
              objectives:
                description: objectives open an investigation of a workload that keeps
                  missing one, and become that investigation's objectives. The plugin
                  uses them too.
                items:
                  description: Objective is a limit on a latency percentile, or on
                    the share of requests that fail.
                  properties:
                    max:
                      description: max is a duration such as 800ms or, for ErrorRate,
                        a percentage such as 1%.
                      maxLength: 32
                      type: string
                    metric:
                      description: |-
                        metric is TTFT (time to first token), ITL (the gap between tokens), TPOT (a request's mean gap),
                        E2E (the whole request) or ErrorRate.
                      enum:
                      - TTFT
                      - ITL
                      - TPOT
                      - E2E
                      - ErrorRate
                      type: string
                    percentile:
                      description: percentile is the share of observations that must
                        be within max. Unset means p95. ErrorRate has none.
                      enum:
                      - p50
                      - p75
                      - p90
                      - p95
                      - p99
                      - p99.9
                      type: string
                  required:
                  - max
                  - metric
                  type: object
                  x-kubernetes-validations:
                  - message: an ErrorRate objective has no percentile
                    rule: self.metric != 'ErrorRate' || !has(self.percentile)
                  - message: max of an ErrorRate objective is a percentage below 100,
                      such as 1%
                    rule: self.metric != 'ErrorRate' || self.max.matches('^[0-9]{1,2}([.][0-9]+)?%$')
                  - message: max of a latency objective is a positive duration with
                      a unit, such as 800ms or 2.5s
                    rule: self.metric == 'ErrorRate' || (self.max.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                      && duration(self.max) > duration('0s'))
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              selector:
                description: selector picks pods by their labels, which are those
                  of a workload's pod template.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-validations:
                - message: 'selector must not be empty: give a label of the engine''s
                    pods, such as matchLabels: {app: chat}'
                  rule: (has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions)
                    && size(self.matchExpressions) > 0)
            required:
            - selector
            type: object
          status:
            default:
              observedGeneration: -1
            description: status says what is covered. The operator sets it.
            properties:
              budgetSpent:
                description: budgetSpent lists the Mitigations that approvedActions
                  created. Those of the last 24 hours count against dailyBudget.
                items:
                  description: BudgetEntry is one use of a policy's daily budget.
                  properties:
                    mitigation:
                      description: mitigation names the Mitigation that was created.
                      type: string
                    time:
                      description: time is when.
                      format: date-time
                      type: string
                  required:
                  - mitigation
                  - time
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                description: conditions are Ready, Reconciling, Stalled and Measuring.
                  Ready means that the policy is in force, whether or not every pod
                  answers.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              coveredPods:
                description: coveredPods counts the running pods that the policy selects.
                format: int32
                type: integer
              failOpenPods:
                description: failOpenPods counts the covered pods that could be deleted
                  without a snapshot while the operator is down.
                format: int32
                type: integer
              incidents:
                description: incidents lists the workloads that are in trouble, or
                  were within the cool-down.
                items:
                  description: Incident is one spell of trouble of one workload.
                  properties:
                    investigation:
                      description: investigation names what was opened for it. It
                        is unset until missedFor has passed, and while maxPerDay is
                        used up.
                      type: string
                    lastSeen:
                      description: lastSeen is when the trouble was last seen.
                      format: date-time
                      type: string
                    reason:
                      description: reason is ObjectiveMissed or PodCrashed.
                      type: string
                    since:
                      description: since is when the trouble was first seen.
                      format: date-time
                      type: string
                    workload:
                      description: workload is its kind and name, such as Deployment/chat.
                        A ClusterLatencyPolicy puts the namespace in front.
                      maxLength: 384
                      type: string
                  required:
                  - lastSeen
                  - reason
                  - since
                  - workload
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - workload
                x-kubernetes-list-type: map
              missed:
                description: missed names the first of those pods, as NAMESPACE/NAME.
                items:
                  type: string
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              missedPods:
                description: missedPods counts the running vLLM pods of its namespaces
                  that neither it nor a policy as strict selects.
                format: int32
                type: integer
              observedGeneration:
                description: observedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              openedAt:
                description: openedAt holds the times at which the policy opened an
                  investigation in the last 24 hours.
                items:
                  format: date-time
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              unscrapable:
                description: unscrapable names the first of those pods, and says why.
                items:
                  description: UnscrapablePod is a covered pod whose metrics cannot
                    be read.
                  properties:
                    message:
                      description: message names the cause and what to do about it.
                      type: string
                    name:
                      description: name is the pod's name.
                      type: string
                    namespace:
                      description: namespace is the pod's namespace.
                      type: string
                    reason:
                      description: reason is a stable token, such as ConnectionRefused.
                      type: string
                  required:
                  - name
                  - namespace
                  - reason
                  type: object
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              unscrapablePods:
                description: unscrapablePods counts the covered pods whose last scrape
                  failed.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/name: whyslow
  name: latencyexperiments.whyslow.dev
spec:
  group: whyslow.dev
  names:
    categories:
    - whyslow
    kind: LatencyExperiment
    listKind: LatencyExperimentList
    plural: latencyexperiments
    shortNames:
    - lx
    singular: latencyexperiment
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.targetRef.name
      name: Target
      type: string
    - jsonPath: .status.change.field
      name: Change
      type: string
    - jsonPath: .status.progress
      name: Runs
      type: string
    - jsonPath: .status.verdict
      name: Verdict
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          LatencyExperiment asks whether one change helps under the same load, or how much load one replica can take.
          It runs once, on copies of the target that production traffic cannot reach.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec says what to test. It cannot change, so that a prediction
              cannot be fitted to its result.
            properties:
              capacity:
                description: capacity searches for the highest rate that one replica
                  sustains. Set this or change.
                properties:
                  forRate:
                    description: forRate is a total rate, in requests per second,
                      for which to work out the replicas needed.
                    maxLength: 16
                    pattern: ^[0-9]+([.][0-9]+)?$
                    type: string
                type: object
              change:
                description: change is the one difference between the baseline and
                  the candidate. Set this or capacity.
                properties:
                  env:
                    description: env sets or removes one environment variable.
                    properties:
                      name:
                        description: name says what changes.
                        maxLength: 128
                        type: string
                      value:
                        description: value is the new value. Unset removes the setting.
                        maxLength: 512
                        type: string
                    required:
                    - name
                    type: object
                  flag:
                    description: flag sets or removes one of the engine's flags. A
                      switch takes "true" or "false".
                    properties:
                      name:
                        description: name says what changes.
                        maxLength: 128
                        type: string
                      value:
                        description: value is the new value. Unset removes the setting.
                        maxLength: 512
                        type: string
                    required:
                    - name
                    type: object
                  image:
                    description: image replaces the engine's image, which makes the
                      experiment an upgrade test.
                    maxLength: 512
                    pattern: ^[-a-zA-Z0-9_./:@]+$
                    type: string
                  resource:
                    description: resource sets or removes one request or limit, such
                      as limits.cpu.
                    properties:
                      name:
                        description: name says what changes.
                        maxLength: 128
                        type: string
                      value:
                        description: value is the new value. Unset removes the setting.
                        maxLength: 512
                        type: string
                    required:
                    - name
                    type: object
                type: object
                x-kubernetes-validations:
                - message: 'make exactly one change (flag, env, resource or image):
                    with two, the result cannot say which one acted'
                  rule: '[has(self.flag), has(self.env), has(self.resource), has(self.image)].exists_one(x,
                    x)'
                - message: flag.name is one long flag, such as --max-num-seqs; its
                    value goes in flag.value
                  rule: '!has(self.flag) || self.flag.name.matches(''^--[a-z][-a-z0-9]*$'')'
                - message: env.name is the name of one variable
                  rule: '!has(self.env) || self.env.name.matches(''^[A-Za-z_][A-Za-z0-9_]*$'')'
                - message: resource.name is like limits.cpu or requests.memory
                  rule: '!has(self.resource) || self.resource.name.matches(''^(limits|requests)[.][-./a-zA-Z0-9]+$'')'
              container:
                description: container names the container that runs the engine. Unset,
                  it is detected.
                maxLength: 63
                type: string
              cost:
                description: cost gives what a replica costs, from which follows the
                  cost of an acceptable request.
                properties:
                  baseline:
                    description: baseline is the cost of a replica as it is.
                    maxLength: 16
                    pattern: ^[0-9]+([.][0-9]+)?$
                    type: string
                  candidate:
                    description: candidate is the cost with the change. Unset, it
                      is the same.
                    maxLength: 16
                    pattern: ^[0-9]+([.][0-9]+)?$
                    type: string
                required:
                - baseline
                type: object
              findingRef:
                description: findingRef names the finding that the result confirms
                  or refutes.
                properties:
                  cause:
                    description: cause is the finding's cause.
                    maxLength: 64
                    type: string
                  investigation:
                    description: investigation is the LatencyInvestigation's name.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                  slowFrom:
                    description: |-
                      slowFrom is the mean of the predicted metric from which a copy counts as showing the trouble: halfway between
                      normal time and the incident. An experiment whose baseline stays below it cannot refute the finding.
                    type: string
                required:
                - cause
                - investigation
                type: object
              hypothesis:
                description: hypothesis says, for people, why the change should help.
                maxLength: 2048
                minLength: 1
                type: string
              load:
                description: load is what every run sends to one copy.
                properties:
                  api:
                    default: Chat
                    description: api is Chat or Completions.
                    enum:
                    - Chat
                    - Completions
                    type: string
                  apiKeySecretRef:
                    description: apiKeySecretRef holds the engine's API key. Unset,
                      the engine's own VLLM_API_KEY variable is used, if it has one.
                    properties:
                      key:
                        description: key is the entry that holds the content.
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                        type: string
                      name:
                        description: name is the object's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  cache:
                    default: Cold
                    description: cache is Cold, where a run begins with nothing in
                      the prefix cache, or Warm, where the shared prefixes are there.
                    enum:
                    - Cold
                    - Warm
                    type: string
                  classes:
                    description: classes are kinds of traffic that are sent together
                      and reported apart. An investigation's status.load is one.
                    items:
                      description: LoadClass describes one kind of traffic by numbers
                        alone.
                      properties:
                        burstiness:
                          description: 'burstiness is as in vllm bench serve: 1, the
                            default, gives Poisson arrivals, and less gives bursts.'
                          maxLength: 16
                          pattern: ^[0-9]+([.][0-9]+)?$
                          type: string
                        name:
                          description: name labels the class in results, such as chat
                            or batch.
                          maxLength: 32
                          pattern: ^[a-zA-Z0-9][-_.a-zA-Z0-9]*$
                          type: string
                        outputTokens:
                          description: outputTokens is the length of an answer.
                          properties:
                            max:
                              description: max cuts the tail. Unset, it is not cut.
                              format: int32
                              maximum: 2000000
                              minimum: 1
                              type: integer
                            mean:
                              description: mean is the mean length.
                              format: int32
                              maximum: 2000000
                              minimum: 1
                              type: integer
                            spread:
                              description: spread is the standard deviation of the
                                logarithm. Unset gives the mean every time, and 1
                                a long tail.
                              maxLength: 16
                              pattern: ^[0-9]+([.][0-9]+)?$
                              type: string
                          required:
                          - mean
                          type: object
                        promptTokens:
                          description: promptTokens is the length of a prompt.
                          properties:
                            max:
                              description: max cuts the tail. Unset, it is not cut.
                              format: int32
                              maximum: 2000000
                              minimum: 1
                              type: integer
                            mean:
                              description: mean is the mean length.
                              format: int32
                              maximum: 2000000
                              minimum: 1
                              type: integer
                            spread:
                              description: spread is the standard deviation of the
                                logarithm. Unset gives the mean every time, and 1
                                a long tail.
                              maxLength: 16
                              pattern: ^[0-9]+([.][0-9]+)?$
                              type: string
                          required:
                          - mean
                          type: object
                        rate:
                          description: rate is the requests per second that one replica
                            gets.
                          maxLength: 16
                          pattern: ^[0-9]+([.][0-9]+)?$
                          type: string
                        sharedPrefixTokens:
                          description: sharedPrefixTokens is the number of tokens
                            with which all prompts of the class begin alike.
                          format: int32
                          maximum: 2000000
                          minimum: 0
                          type: integer
                      required:
                      - name
                      - outputTokens
                      - promptTokens
                      - rate
                      type: object
                    maxItems: 8
                    minItems: 1
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  duration:
                    default: 1m
                    description: duration is how long requests keep coming. A trace
                      is cut there.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: duration must be from 1s to 1h, such as 1m
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        >= duration('1s') && duration(self) <= duration('1h')
                  requestTimeout:
                    default: 2m
                    description: requestTimeout limits each request, from when it
                      was due.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: requestTimeout must be from 1s to 1h, such as 2m
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        >= duration('1s') && duration(self) <= duration('1h')
                  seed:
                    description: seed decides the schedule and the prompts, which
                      are the same in every run.
                    format: int64
                    minimum: 0
                    type: integer
                  trace:
                    description: trace holds the requests to send, as JSON Lines.
                    properties:
                      key:
                        description: key is the entry that holds the content.
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                        type: string
                      name:
                        description: name is the object's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  warmUp:
                    default: 10s
                    description: warmUp is how long the load is sent, unmeasured,
                      before each run. It leaves nothing in the prefix cache for the
                      run.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: warmUp must be a duration of at most 1h, such as 10s
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        <= duration('1h')
                type: object
                x-kubernetes-validations:
                - message: set either classes or trace
                  rule: has(self.classes) != has(self.trace)
              objectives:
                description: objectives decide which requests count as goodput, and
                  which rates a capacity search accepts.
                items:
                  description: Objective is a limit on a latency percentile, or on
                    the share of requests that fail.
                  properties:
                    max:
                      description: max is a duration such as 800ms or, for ErrorRate,
                        a percentage such as 1%.
                      maxLength: 32
                      type: string
                    metric:
                      description: |-
                        metric is TTFT (time to first token), ITL (the gap between tokens), TPOT (a request's mean gap),
                        E2E (the whole request) or ErrorRate.
                      enum:
                      - TTFT
                      - ITL
                      - TPOT
                      - E2E
                      - ErrorRate
                      type: string
                    percentile:
                      description: percentile is the share of observations that must
                        be within max. Unset means p95. ErrorRate has none.
                      enum:
                      - p50
                      - p75
                      - p90
                      - p95
                      - p99
                      - p99.9
                      type: string
                  required:
                  - max
                  - metric
                  type: object
                  x-kubernetes-validations:
                  - message: an ErrorRate objective has no percentile
                    rule: self.metric != 'ErrorRate' || !has(self.percentile)
                  - message: max of an ErrorRate objective is a percentage below 100,
                      such as 1%
                    rule: self.metric != 'ErrorRate' || self.max.matches('^[0-9]{1,2}([.][0-9]+)?%$')
                  - message: max of a latency objective is a positive duration with
                      a unit, such as 800ms or 2.5s
                    rule: self.metric == 'ErrorRate' || (self.max.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                      && duration(self.max) > duration('0s'))
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              port:
                description: port is where the engine serves. Unset, it is read from
                  the command line.
                format: int32
                maximum: 65535
                minimum: 1
                type: integer
              prediction:
                description: prediction names the measure that decides the verdict.
                properties:
                  class:
                    description: class limits the measure to one class of the load.
                      Unset, all requests count.
                    maxLength: 32
                    type: string
                  expect:
                    description: expect is Better, or NoWorse for a regression test.
                      Unset means NoWorse for an image, and Better otherwise.
                    enum:
                    - Better
                    - NoWorse
                    type: string
                  marginPercent:
                    description: marginPercent is the least gain that counts as Better,
                      and the most loss that counts as NoWorse. Unset, 5 and 10.
                    format: int32
                    maximum: 99
                    minimum: 1
                    type: integer
                  metric:
                    description: metric is TTFT, ITL, TPOT, E2E or Goodput.
                    enum:
                    - TTFT
                    - ITL
                    - TPOT
                    - E2E
                    - Goodput
                    type: string
                  statistic:
                    description: statistic is mean, p50, p95 or p99. Unset means p95.
                      Goodput has none.
                    enum:
                    - mean
                    - p50
                    - p95
                    - p99
                    type: string
                required:
                - metric
                type: object
                x-kubernetes-validations:
                - message: Goodput has no statistic
                  rule: self.metric != 'Goodput' || !has(self.statistic)
              quality:
                description: quality checks the answers of both sides. A change that
                  can alter answers is not Accepted without it, or waiveQuality.
                properties:
                  goldenSet:
                    description: goldenSet holds prompts and what their answers must
                      be, as JSON Lines.
                    properties:
                      key:
                        description: key is the entry that holds the content.
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                        type: string
                      name:
                        description: name is the object's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  job:
                    description: job is the user's own evaluation.
                    properties:
                      command:
                        description: command replaces the image's entrypoint.
                        items:
                          maxLength: 4096
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      image:
                        description: image is the container's image. It must be able
                          to run as a user other than root.
                        maxLength: 512
                        minLength: 1
                        type: string
                      timeout:
                        default: 30m
                        description: timeout is how long one evaluation may take.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: timeout must be a duration from 5s to 6h, such
                            as 30m
                          rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                            && duration(self) >= duration('5s') && duration(self)
                            <= duration('6h')
                    required:
                    - image
                    type: object
                  tolerancePercent:
                    description: tolerancePercent is by how many percentage points
                      the candidate's score may fall short. Unset, by none.
                    format: int32
                    maximum: 50
                    minimum: 0
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: set either goldenSet or job
                  rule: has(self.goldenSet) != has(self.job)
              repetitions:
                default: 8
                description: repetitions is the number of runs of each side.
                format: int32
                maximum: 20
                type: integer
                x-kubernetes-validations:
                - message: 'repetitions must be at least 3: fewer cannot tell a change
                    from noise'
                  rule: self >= 3
              sides:
                default: Sequential
                description: sides is Sequential, which needs one spare replica's
                  GPUs, or Parallel, which needs two and takes half the time.
                enum:
                - Sequential
                - Parallel
                type: string
              startTimeout:
                default: 20m
                description: startTimeout is how long a copy may take to be scheduled
                  and become ready.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: startTimeout must be a duration from 5s to 2h, such as
                    20m
                  rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                    >= duration('5s') && duration(self) <= duration('2h')
              targetRef:
                description: targetRef names the workload to copy, in the experiment's
                  namespace.
                properties:
                  apiGroup:
                    description: apiGroup is the workload's API group. Unset, it follows
                      from the kind.
                    maxLength: 253
                    type: string
                  kind:
                    default: Deployment
                    description: kind is Deployment (the default), StatefulSet, LeaderWorkerSet
                      or Rollout. For any other owner use a selector.
                    enum:
                    - Deployment
                    - StatefulSet
                    - LeaderWorkerSet
                    - Rollout
                    type: string
                  name:
                    description: name is the workload's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: name is the workload's name alone, such as chat, without
                        a kind or namespace
                      rule: self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')
                required:
                - name
                type: object
              waiveQuality:
                description: waiveQuality accepts such a change with its answers unchecked.
                type: boolean
            required:
            - load
            - targetRef
            type: object
            x-kubernetes-validations:
            - message: 'an experiment cannot be changed: create another'
              rule: self == oldSelf
            - message: set either change or capacity
              rule: has(self.change) != has(self.capacity)
            - message: 'a change needs a hypothesis and a prediction, such as prediction:
                {metric: TTFT, statistic: p95}'
              rule: '!has(self.change) || (has(self.hypothesis) && has(self.prediction))'
            - message: a capacity search has no prediction or quality
              rule: '!has(self.capacity) || !(has(self.prediction) || has(self.quality))'
          status:
            default:
              observedGeneration: -1
            description: status holds the runs and the verdict. The operator sets
              it.
            properties:
              baselineHash:
                description: |-
                  baselineHash identifies the target's pod spec, and the ConfigMaps that the runs depend on.
                  If it changes, the experiment ends as Invalid.
                type: string
              capacity:
                description: capacity is the whole result of a search, as whyslow
                  capacity -o json prints it.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              change:
                description: change is the difference between the sides, with secrets
                  masked.
                properties:
                  field:
                    description: field is a flag such as --max-num-seqs, or image,
                      env.NAME, resources.limits.cpu and the like.
                    type: string
                  from:
                    description: from is the earlier value, with secrets masked. Unset
                      means that the field was not set.
                    type: string
                  revision:
                    description: revision brought the change. It is unset for a change
                      outside the pod template, such as a ConfigMap or a moved tag.
                    format: int64
                    type: integer
                  time:
                    description: time is when the change began to roll out.
                    format: date-time
                    type: string
                  to:
                    description: to is the later value, with secrets masked. Unset
                      means that the field is no longer set.
                    type: string
                required:
                - field
                type: object
              comparison:
                description: comparison is the whole result, as whyslow compare -o
                  json prints it.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              concludedAt:
                description: concludedAt is when the verdict was given and the last
                  pod had gone.
                format: date-time
                type: string
              conditions:
                description: |-
                  conditions are Ready, Reconciling and Stalled. Ready means that the runs gave a verdict, and Stalled that
                  the experiment could not be made. With either, its pods are gone.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              interruptions:
                description: 'interruptions counts the runs that were begun again:
                  after giving way to the target, an eviction or a late load.'
                format: int32
                type: integer
              observedGeneration:
                description: observedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              progress:
                description: progress counts the finished runs, such as 3/16.
                type: string
              reason:
                description: reason is a stable token for what decided the verdict,
                  such as Improved or ShorterOutputs.
                type: string
              runs:
                description: runs are the finished runs in order, each as in the file
                  that whyslow replay writes.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 40
                type: array
                x-kubernetes-list-type: atomic
              startedAt:
                description: startedAt is when the target was first read.
                format: date-time
                type: string
              summary:
                description: summary gives the reason in words, with its numbers.
                type: string
              verdict:
                description: verdict is Accepted, Rejected, TradeOff, Inconclusive
                  or Invalid, or Measured for a capacity search.
                enum:
                - Accepted
                - Rejected
                - TradeOff
                - Inconclusive
                - Invalid
                - Measured
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/name: whyslow
  name: mitigations.whyslow.dev
spec:
  group: whyslow.dev
  names:
    categories:
    - whyslow
    kind: Mitigation
    listKind: MitigationList
    plural: mitigations
    shortNames:
    - mit
    singular: mitigation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.targetRef.name
      name: Target
      type: string
    - jsonPath: .status.action
      name: Action
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.verification.result
      name: Result
      type: string
    - jsonPath: .status.approvedBy
      name: Approver
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Mitigation makes one change to a workload, and checks that it helped. Creating it is the approval.
          It acts once, and with its creator's permissions. Deleting it removes what it added.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec is what was approved. It cannot be changed.
            properties:
              action:
                description: action is the change.
                properties:
                  isolate:
                    description: isolate takes a pod out of routing and keeps it running.
                    properties:
                      keepFor:
                        default: 1h
                        description: keepFor is how long the pod is kept at least,
                          from 1s to 168h. After that it is evicted, once its node
                          is cordoned.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: keepFor must be a duration from 1s to 168h, such
                            as 1h
                          rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                            && duration(self) >= duration('1s') && duration(self)
                            <= duration('168h')
                      pod:
                        description: pod is the pod's name.
                        maxLength: 253
                        minLength: 1
                        type: string
                      uid:
                        description: uid tells the pod from a later one of the same
                          name.
                        maxLength: 64
                        minLength: 1
                        type: string
                    required:
                    - pod
                    - uid
                    type: object
                  rateLimit:
                    description: rateLimit rejects what the service cannot take.
                    properties:
                      inPlace:
                        description: inPlace is Never (the default), IfNeeded or Always.
                          It matters only to the Engine limiter.
                        enum:
                        - Never
                        - IfNeeded
                        - Always
                        type: string
                      liftWhenLoadFits:
                        description: liftWhenLoadFits ends the limit once the service
                          could take all its requests again. Proposals set it.
                        type: boolean
                      proxyReplicas:
                        description: proxyReplicas is the number of proxies that share
                          the limit, each counting for itself. Unset, their pods are
                          counted.
                        format: int32
                        maximum: 10000
                        minimum: 1
                        type: integer
                      requestsInFlight:
                        description: |-
                          requestsInFlight counts running and waiting requests. Every limiter can enforce it.
                          Where both limits are set, it is used only by a limiter that cannot enforce a rate.
                        format: int32
                        maximum: 1000000
                        minimum: 1
                        type: integer
                      requestsPerSecond:
                        description: requestsPerSecond is a decimal number such as
                          "7.5". Envoy Gateway and Traefik can enforce it.
                        maxLength: 12
                        type: string
                        x-kubernetes-validations:
                        - message: requestsPerSecond is a positive number in quotes,
                            such as "7.5"
                          rule: self.matches('^[0-9]{1,6}([.][0-9]{1,3})?$') && double(self)
                            > 0.0
                      via:
                        description: via is EnvoyGateway, Traefik, Istio or Engine.
                          Unset, it is the gateway that fronts the target or, with
                          none, Engine, which restarts the pods.
                        enum:
                        - EnvoyGateway
                        - Traefik
                        - Istio
                        - Engine
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set requestsPerSecond, requestsInFlight or both
                      rule: has(self.requestsPerSecond) || has(self.requestsInFlight)
                  reconfigure:
                    description: reconfigure changes named settings of the engine's
                      container.
                    properties:
                      inPlace:
                        description: inPlace is Never (the default), IfNeeded or Always.
                        enum:
                        - Never
                        - IfNeeded
                        - Always
                        type: string
                      settings:
                        description: settings are changed together, in one rollout.
                        items:
                          description: Setting is one value to change.
                          properties:
                            field:
                              description: |-
                                field is an engine flag such as --max-num-seqs, or image, env.NAME, resources.limits.cpu,
                                livenessProbe.timeoutSeconds and the like. Only fields that bear on latency and hold no secret can be changed.
                              maxLength: 128
                              pattern: ^(--[a-z0-9-]+|image|env\.[A-Za-z0-9_]+|resources\.(limits|requests)\.(cpu|memory)|(liveness|readiness|startup)Probe\.(timeoutSeconds|periodSeconds|failureThreshold))$
                              type: string
                            from:
                              description: from is the present value. Unset means
                                that the field is not set. A switch is "true" or "false".
                              maxLength: 512
                              type: string
                            to:
                              description: to is the new value. Unset removes the
                                field.
                              maxLength: 512
                              type: string
                          required:
                          - field
                          type: object
                        maxItems: 16
                        minItems: 1
                        type: array
                        x-kubernetes-list-map-keys:
                        - field
                        x-kubernetes-list-type: map
                    required:
                    - settings
                    type: object
                  restart:
                    description: restart evicts a pod.
                    properties:
                      pod:
                        description: pod is the pod's name.
                        maxLength: 253
                        minLength: 1
                        type: string
                      uid:
                        description: uid tells the pod from a later one of the same
                          name.
                        maxLength: 64
                        minLength: 1
                        type: string
                    required:
                    - pod
                    - uid
                    type: object
                  rollback:
                    description: rollback returns a Deployment to an earlier pod template.
                    properties:
                      fromTemplateHash:
                        description: fromTemplateHash is the pod-template-hash of
                          the bad template. With any third template the action is
                          stale.
                        maxLength: 63
                        minLength: 1
                        type: string
                      inPlace:
                        description: inPlace is Never (the default), IfNeeded or Always.
                        enum:
                        - Never
                        - IfNeeded
                        - Always
                        type: string
                      replicaSet:
                        description: replicaSet holds the template to return to. For
                          a StatefulSet or a LeaderWorkerSet it names a ControllerRevision.
                        maxLength: 253
                        minLength: 1
                        type: string
                      templateHash:
                        description: 'templateHash is that ReplicaSet''s pod-template-hash
                          label: what follows the workload''s name in the revision''s.'
                        maxLength: 63
                        minLength: 1
                        type: string
                    required:
                    - fromTemplateHash
                    - replicaSet
                    - templateHash
                    type: object
                    x-kubernetes-validations:
                    - message: templateHash and fromTemplateHash must differ
                      rule: self.templateHash != self.fromTemplateHash
                  scale:
                    description: scale adds replicas.
                    properties:
                      from:
                        description: from is the present count, or the autoscaler's
                          present minimum.
                        format: int32
                        minimum: 0
                        type: integer
                      replicas:
                        description: replicas is the count to reach.
                        format: int32
                        maximum: 10000
                        minimum: 1
                        type: integer
                    required:
                    - from
                    - replicas
                    type: object
                    x-kubernetes-validations:
                    - message: replicas must be above from
                      rule: self.replicas > self.from
                  separateTraffic:
                    description: separateTraffic sends some requests to a pool of
                      their own.
                    properties:
                      header:
                        description: header picks the requests that carry it.
                        properties:
                          name:
                            description: name is the header's name. It cannot be one
                              that carries credentials.
                            maxLength: 128
                            pattern: ^[A-Za-z0-9_-]+$
                            type: string
                            x-kubernetes-validations:
                            - message: 'a Mitigation holds no secret: match a header
                                that carries no credential'
                              rule: '!self.lowerAscii().matches(''authorization|cookie|api[-_]?key|token|secret'')'
                          value:
                            description: value is the header's value.
                            maxLength: 256
                            minLength: 1
                            type: string
                        required:
                        - name
                        - value
                        type: object
                      httpRoute:
                        description: httpRoute names a route that leads to the target.
                        maxLength: 253
                        minLength: 1
                        type: string
                      pathPrefix:
                        description: pathPrefix picks the requests below a path.
                        maxLength: 256
                        pattern: ^/[-A-Za-z0-9/._~]*$
                        type: string
                      replicas:
                        description: replicas is the size of the new pool. The target
                          keeps its own.
                        format: int32
                        maximum: 1000
                        minimum: 1
                        type: integer
                    required:
                    - httpRoute
                    - replicas
                    type: object
                    x-kubernetes-validations:
                    - message: set header, pathPrefix or both
                      rule: has(self.header) || has(self.pathPrefix)
                type: object
                x-kubernetes-validations:
                - message: set exactly one of rollback, rateLimit, scale, reconfigure,
                    isolate, restart and separateTraffic
                  rule: '[has(self.rollback), has(self.rateLimit), has(self.scale),
                    has(self.reconfigure), has(self.isolate), has(self.restart), has(self.separateTraffic)].exists_one(set,
                    set)'
              container:
                description: container names the container that runs the engine. Unset,
                  it is detected.
                maxLength: 63
                type: string
              dryRun:
                description: dryRun publishes the writes in the status, and makes
                  none.
                type: boolean
              experiment:
                description: experiment names a LatencyExperiment that must have accepted
                  this very change before it is made.
                maxLength: 253
                type: string
              expiresAfter:
                description: expiresAfter undoes the change that long after it was
                  made, from 1s to 720h. Unset, it stays.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: expiresAfter must be a duration from 1s to 720h, such as
                    2h
                  rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                    >= duration('1s') && duration(self) <= duration('720h')
              gitOps:
                description: 'gitOps says what to do where Argo CD, Flux, Helm or
                  a parent resource owns an object: Wait, Pause or Direct. Unset means
                  Wait.'
                enum:
                - Wait
                - Pause
                - Direct
                type: string
              investigation:
                description: investigation names the LatencyInvestigation that proposed
                  the action. It does not own the Mitigation.
                maxLength: 253
                type: string
              targetRef:
                description: targetRef names the workload, in the Mitigation's namespace.
                properties:
                  apiGroup:
                    description: apiGroup is the workload's API group. Unset, it follows
                      from the kind.
                    maxLength: 253
                    type: string
                  kind:
                    default: Deployment
                    description: kind is Deployment (the default), StatefulSet, LeaderWorkerSet
                      or Rollout. For any other owner use a selector.
                    enum:
                    - Deployment
                    - StatefulSet
                    - LeaderWorkerSet
                    - Rollout
                    type: string
                  name:
                    description: name is the workload's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: name is the workload's name alone, such as chat, without
                        a kind or namespace
                      rule: self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')
                required:
                - name
                type: object
              unattended:
                description: unattended marks an action that nobody watches, as one
                  that was approved in advance. It never takes the last replica down.
                type: boolean
              verification:
                description: verification says how the outcome is judged.
                properties:
                  keepIfHarmful:
                    description: keepIfHarmful leaves a Harmful change in place. A
                      rollback or a restart is never undone.
                    type: boolean
                  objectives:
                    description: objectives must be met for the action to be Effective.
                      Unset, latency is compared with the time before the trouble.
                    items:
                      description: Objective is a limit on a latency percentile, or
                        on the share of requests that fail.
                      properties:
                        max:
                          description: max is a duration such as 800ms or, for ErrorRate,
                            a percentage such as 1%.
                          maxLength: 32
                          type: string
                        metric:
                          description: |-
                            metric is TTFT (time to first token), ITL (the gap between tokens), TPOT (a request's mean gap),
                            E2E (the whole request) or ErrorRate.
                          enum:
                          - TTFT
                          - ITL
                          - TPOT
                          - E2E
                          - ErrorRate
                          type: string
                        percentile:
                          description: percentile is the share of observations that
                            must be within max. Unset means p95. ErrorRate has none.
                          enum:
                          - p50
                          - p75
                          - p90
                          - p95
                          - p99
                          - p99.9
                          type: string
                      required:
                      - max
                      - metric
                      type: object
                      x-kubernetes-validations:
                      - message: an ErrorRate objective has no percentile
                        rule: self.metric != 'ErrorRate' || !has(self.percentile)
                      - message: max of an ErrorRate objective is a percentage below
                          100, such as 1%
                        rule: self.metric != 'ErrorRate' || self.max.matches('^[0-9]{1,2}([.][0-9]+)?%$')
                      - message: max of a latency objective is a positive duration
                          with a unit, such as 800ms or 2.5s
                        rule: self.metric == 'ErrorRate' || (self.max.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                          && duration(self.max) > duration('0s'))
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  port:
                    description: port is where the engine serves /metrics. Unset,
                      it is read from the command line.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                  source:
                    description: source names one of the Prometheus sources, or is
                      "pods", as in an investigation.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  timeout:
                    description: timeout is how long the rollout may take, and then
                      how long the backlog may drain, from 10s to 6h. Unset means
                      30m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: timeout must be a duration from 10s to 6h, such as
                        30m
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        >= duration('10s') && duration(self) <= duration('6h')
                  warmUp:
                    description: warmUp is the time after the rollout that is not
                      judged, from 0s to 1h. Unset means 30s.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: warmUp must be a duration from 0s to 1h, such as 30s
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        >= duration('0s') && duration(self) <= duration('1h')
                  window:
                    description: window is the time that is judged, before the change
                      and after it, from 10s to 30m. Unset means 2m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: window must be a duration from 10s to 30m, such as
                        2m
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        >= duration('10s') && duration(self) <= duration('30m')
                type: object
            required:
            - action
            - targetRef
            type: object
            x-kubernetes-validations:
            - message: 'a Mitigation is an approval and cannot be changed: create
                another, under a new name'
              rule: self == oldSelf
            - message: 'a rollback or a restart cannot expire, and isolate has keepFor:
                remove expiresAfter'
              rule: '!has(self.expiresAfter) || !(has(self.action.rollback) || has(self.action.restart)
                || has(self.action.isolate))'
            - message: an experiment tests a setting, so it can only be required for
                reconfigure
              rule: '!has(self.experiment) || has(self.action.reconfigure)'
          status:
            default:
              observedGeneration: -1
            description: status says how far the change has come, and whether it helped.
              The operator sets it.
            properties:
              action:
                description: action is the kind of spec.action.
                enum:
                - Rollback
                - RateLimit
                - Scale
                - Reconfigure
                - Isolate
                - Restart
                - SeparateTraffic
                type: string
              appliedAt:
                description: appliedAt is when the target was first seen to hold the
                  change, whoever made it.
                format: date-time
                type: string
              approvedBy:
                description: approvedBy is the user whose permissions every write
                  is checked against, except those that end a rate limit.
                type: string
              conditions:
                description: |-
                  conditions are Ready, Reconciling, Stalled, Verified and SyncPaused. Ready means that there is nothing to write now,
                  so that waiting never blocks a sync. Verified means that the action helped.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              endedAt:
                description: endedAt is when the phase last became a final one. The
                  cool-down counts from then.
                format: date-time
                type: string
              expiresAt:
                description: expiresAt is when a temporary change is undone.
                format: date-time
                type: string
              inEffectAt:
                description: 'inEffectAt is when the effect was seen: a rollout done,
                  a limit refusing or capping requests, an isolated pod getting none.'
                format: date-time
                type: string
              intent:
                description: intent is stored before the first write. Unset, whyslow
                  has changed nothing.
                properties:
                  record:
                    description: record is the way back.
                    properties:
                      fields:
                        description: 'fields are the plain values that it replaced:
                          counts, labels, settings, a strategy.'
                        items:
                          description: ReplacedField is a value that an action replaced.
                            It is put back only while the field still holds what was
                            written.
                          properties:
                            object:
                              description: object holds the field.
                              properties:
                                apiVersion:
                                  description: apiVersion is the object's group and
                                    version.
                                  type: string
                                kind:
                                  description: kind is the object's kind.
                                  type: string
                                name:
                                  description: name is the object's name.
                                  type: string
                                namespace:
                                  description: namespace is the object's namespace.
                                  type: string
                              required:
                              - apiVersion
                              - kind
                              - name
                              - namespace
                              type: object
                            path:
                              description: path leads to the field.
                              items:
                                type: string
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: atomic
                            previous:
                              description: previous is the earlier value as JSON.
                                Unset means that there was none.
                              type: string
                            purpose:
                              description: purpose is Action, Setting (of reconfigure),
                                Flag (the engine's limit), Defaults (that a limit
                                brought), Rollout (replacing pods in place), Restart
                                (for an undo) or Pause (of a sync).
                              type: string
                            uid:
                              description: uid tells the object from a later one of
                                the same name.
                              type: string
                            written:
                              description: written is the action's value as JSON.
                                Unset means that the field was removed.
                              type: string
                          required:
                          - object
                          - path
                          - purpose
                          type: object
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      objects:
                        description: objects are those that the action wrote, or was
                          about to write.
                        items:
                          description: ObjectReference names an object.
                          properties:
                            apiVersion:
                              description: apiVersion is the object's group and version.
                              type: string
                            kind:
                              description: kind is the object's kind.
                              type: string
                            name:
                              description: name is the object's name.
                              type: string
                            namespace:
                              description: namespace is the object's namespace.
                              type: string
                          required:
                          - apiVersion
                          - kind
                          - name
                          - namespace
                          type: object
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      targetUID:
                        description: targetUID is that of the workload which the action
                          began on.
                        type: string
                    type: object
                  requester:
                    description: requester is who approved.
                    properties:
                      extra:
                        additionalProperties:
                          items:
                            type: string
                          type: array
                        description: extra is what else the authenticator said, such
                          as a token's scopes. It is stored encrypted.
                        maxProperties: 64
                        type: object
                      groups:
                        description: groups are those that the user was in at the
                          time.
                        items:
                          type: string
                        maxItems: 1024
                        type: array
                        x-kubernetes-list-type: atomic
                      uid:
                        description: uid tells apart users that had the same name.
                        type: string
                      username:
                        description: username names the user or ServiceAccount.
                        type: string
                    required:
                    - username
                    type: object
                  seal:
                    description: seal is the operator's signature of the other fields.
                    type: string
                  time:
                    description: time is when the operator began to act.
                    format: date-time
                    type: string
                required:
                - requester
                - seal
                - time
                type: object
              observedGeneration:
                description: observedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              phase:
                description: phase sums up the progress. The Ready condition's reason
                  and message say why.
                enum:
                - Pending
                - WaitingForGit
                - Applying
                - Verifying
                - Undoing
                - Completed
                - Undone
                - Expired
                - Stale
                - Refused
                - Previewed
                - Deleted
                type: string
              plannedWrites:
                description: 'plannedWrites are writes that whyslow has not made:
                  those of a dry run, or those that must come from Git.'
                items:
                  description: Write describes one request to the API server, with
                    secrets masked.
                  properties:
                    changes:
                      description: changes are the fields that it changes.
                      items:
                        description: Change is one difference in how the engine is
                          launched.
                        properties:
                          field:
                            description: field is a flag such as --max-num-seqs, or
                              image, env.NAME, resources.limits.cpu and the like.
                            type: string
                          from:
                            description: from is the earlier value, with secrets masked.
                              Unset means that the field was not set.
                            type: string
                          revision:
                            description: revision brought the change. It is unset
                              for a change outside the pod template, such as a ConfigMap
                              or a moved tag.
                            format: int64
                            type: integer
                          time:
                            description: time is when the change began to roll out.
                            format: date-time
                            type: string
                          to:
                            description: to is the later value, with secrets masked.
                              Unset means that the field is no longer set.
                            type: string
                        required:
                        - field
                        type: object
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                    object:
                      description: object is what is written.
                      properties:
                        apiVersion:
                          description: apiVersion is the object's group and version.
                          type: string
                        kind:
                          description: kind is the object's kind.
                          type: string
                        name:
                          description: name is the object's name.
                          type: string
                        namespace:
                          description: namespace is the object's namespace.
                          type: string
                      required:
                      - apiVersion
                      - kind
                      - name
                      - namespace
                      type: object
                    owner:
                      description: owner names what keeps the object in step with
                        another source, such as "Flux Kustomization flux-system/apps".
                      type: string
                    purpose:
                      description: purpose is Action, Undo, or CleanUp for what only
                        finishes either, such as restoring a rollout strategy.
                      enum:
                      - Action
                      - Undo
                      - CleanUp
                      type: string
                    unconfirmed:
                      description: unconfirmed means that the write is being sent,
                        or that its answer was lost and the object does not show whether
                        it arrived.
                      type: boolean
                    verb:
                      description: verb is create, patch, delete or evict.
                      type: string
                  required:
                  - object
                  - verb
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              rolledOutAt:
                description: rolledOutAt is when the rollout was done, or the gateway
                  had accepted the change.
                format: date-time
                type: string
              snapshots:
                description: snapshots names the EvidenceSnapshots of the pods that
                  the action restarted.
                items:
                  type: string
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              targetUID:
                description: targetUID is that of the one workload which the approval
                  covers. A later one of the same name is never changed.
                type: string
              unconfirmed:
                description: unconfirmed is a write that is about to be sent, or whose
                  answer was lost.
                properties:
                  generation:
                    description: generation is the object's, before the write.
                    format: int64
                    type: integer
                  object:
                    description: object is what is written.
                    properties:
                      apiVersion:
                        description: apiVersion is the object's group and version.
                        type: string
                      kind:
                        description: kind is the object's kind.
                        type: string
                      name:
                        description: name is the object's name.
                        type: string
                      namespace:
                        description: namespace is the object's namespace.
                        type: string
                    required:
                    - apiVersion
                    - kind
                    - name
                    - namespace
                    type: object
                required:
                - generation
                - object
                type: object
              undo:
                description: undo says why the change is, or was, taken back.
                properties:
                  message:
                    description: message says what led to it.
                    type: string
                  reason:
                    description: reason is Harmful, Expired, Deleted, Reverted, Abandoned,
                      LoadFits or Requested.
                    enum:
                    - Harmful
                    - Expired
                    - Deleted
                    - Reverted
                    - Abandoned
                    - LoadFits
                    - Requested
                    type: string
                  result:
                    description: result is Made, Partial or Skipped once the undo
                      is over. The Ready condition's message says what was left, and
                      why.
                    enum:
                    - Made
                    - Partial
                    - Skipped
                    type: string
                  time:
                    description: time is when it was decided.
                    format: date-time
                    type: string
                required:
                - message
                - reason
                - time
                type: object
              verification:
                description: verification compares the service before and after.
                properties:
                  after:
                    description: after describes the time since measuringSince.
                    properties:
                      admittedRate:
                        description: admittedRate is what reached the engines.
                        type: string
                      cancelledShare:
                        description: cancelledShare is the share of the requests that
                          their clients stopped. failedShare includes it.
                        type: string
                      completedRate:
                        description: completedRate is what the engines finished.
                        type: string
                      crashes:
                        description: crashes counts the engines that ended in the
                          window, or in the ten minutes before it.
                        format: int32
                        type: integer
                      failedShare:
                        description: failedShare is the share of the requests that
                          failed or never finished.
                        type: string
                      goodput:
                        description: goodput is the completed rate times the share
                          that was within the most often missed latency objective.
                        type: string
                      itlError:
                        description: itlError is the standard error of meanITL, as
                          a share of it.
                        type: string
                      meanE2E:
                        description: meanE2E is the mean duration of a request.
                        type: string
                      meanITL:
                        description: meanITL is the mean gap between tokens.
                        type: string
                      meanOutput:
                        description: meanOutput is the mean answer in tokens. Like
                          meanE2E, it allows for the answers that have not ended.
                        type: string
                      meanTTFT:
                        description: meanTTFT is the mean time to first token.
                        type: string
                      objectives:
                        description: objectives holds the result of each objective.
                        items:
                          description: ObjectiveResult says whether an objective held
                            in the window.
                          properties:
                            group:
                              description: group names the workload, model or role,
                                where several were judged apart.
                              type: string
                            max:
                              description: max is a duration such as 800ms or, for
                                ErrorRate, a percentage such as 1%.
                              maxLength: 32
                              type: string
                            message:
                              description: message says why a result is Undecidable,
                                or where it was measured if not at the engine.
                              type: string
                            metric:
                              description: |-
                                metric is TTFT (time to first token), ITL (the gap between tokens), TPOT (a request's mean gap),
                                E2E (the whole request) or ErrorRate.
                              enum:
                              - TTFT
                              - ITL
                              - TPOT
                              - E2E
                              - ErrorRate
                              type: string
                            observations:
                              description: observations is the number of measurements
                                behind the result.
                              format: int64
                              type: integer
                            observed:
                              description: observed is what was measured. A percentile
                                is known only to its bucket, so it reads like 0.5–0.75s.
                              type: string
                            percentile:
                              description: percentile is the share of observations
                                that must be within max. Unset means p95. ErrorRate
                                has none.
                              enum:
                              - p50
                              - p75
                              - p90
                              - p95
                              - p99
                              - p99.9
                              type: string
                            result:
                              description: result is Met, Missed or Undecidable.
                              type: string
                          required:
                          - max
                          - metric
                          - result
                          type: object
                          x-kubernetes-validations:
                          - message: an ErrorRate objective has no percentile
                            rule: self.metric != 'ErrorRate' || !has(self.percentile)
                          - message: max of an ErrorRate objective is a percentage
                              below 100, such as 1%
                            rule: self.metric != 'ErrorRate' || self.max.matches('^[0-9]{1,2}([.][0-9]+)?%$')
                          - message: max of a latency objective is a positive duration
                              with a unit, such as 800ms or 2.5s
                            rule: self.metric == 'ErrorRate' || (self.max.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                              && duration(self.max) > duration('0s'))
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      offeredRate:
                        description: offeredRate is what reached the gateway, rejected
                          requests included.
                        type: string
                      readyPods:
                        description: readyPods counts the pods that were ready at
                          the end.
                        format: int32
                        type: integer
                      rejectionRate:
                        description: rejectionRate is what a limit refused.
                        type: string
                      requests:
                        description: requests is the number of requests that got their
                          first token.
                        type: string
                      running:
                        description: running is the mean number of requests in the
                          batches.
                        type: string
                      summary:
                        description: summary gives the reason for the verdict.
                        type: string
                      ttftError:
                        description: ttftError is the standard error of meanTTFT,
                          as a share of it.
                        type: string
                      verdict:
                        description: verdict is Healthy, Degraded or Inconclusive.
                        enum:
                        - Healthy
                        - Degraded
                        - Inconclusive
                        type: string
                      waiting:
                        description: waiting is the mean number of requests in the
                          queues.
                        type: string
                      window:
                        description: window is the time that was measured.
                        properties:
                          end:
                            description: end is an RFC 3339 time after start.
                            format: date-time
                            pattern: ^[12][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[+-][01][0-9]:[0-5][0-9])$
                            type: string
                          start:
                            description: start is an RFC 3339 time, such as 2026-10-01T10:05:00Z.
                            format: date-time
                            pattern: ^[12][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[+-][01][0-9]:[0-5][0-9])$
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: end must be after start
                          rule: '!has(self.start) || !has(self.end) || self.start
                            < self.end'
                    required:
                    - verdict
                    type: object
                  before:
                    description: before describes the time just before the change.
                    properties:
                      admittedRate:
                        description: admittedRate is what reached the engines.
                        type: string
                      cancelledShare:
                        description: cancelledShare is the share of the requests that
                          their clients stopped. failedShare includes it.
                        type: string
                      completedRate:
                        description: completedRate is what the engines finished.
                        type: string
                      crashes:
                        description: crashes counts the engines that ended in the
                          window, or in the ten minutes before it.
                        format: int32
                        type: integer
                      failedShare:
                        description: failedShare is the share of the requests that
                          failed or never finished.
                        type: string
                      goodput:
                        description: goodput is the completed rate times the share
                          that was within the most often missed latency objective.
                        type: string
                      itlError:
                        description: itlError is the standard error of meanITL, as
                          a share of it.
                        type: string
                      meanE2E:
                        description: meanE2E is the mean duration of a request.
                        type: string
                      meanITL:
                        description: meanITL is the mean gap between tokens.
                        type: string
                      meanOutput:
                        description: meanOutput is the mean answer in tokens. Like
                          meanE2E, it allows for the answers that have not ended.
                        type: string
                      meanTTFT:
                        description: meanTTFT is the mean time to first token.
                        type: string
                      objectives:
                        description: objectives holds the result of each objective.
                        items:
                          description: ObjectiveResult says whether an objective held
                            in the window.
                          properties:
                            group:
                              description: group names the workload, model or role,
                                where several were judged apart.
                              type: string
                            max:
                              description: max is a duration such as 800ms or, for
                                ErrorRate, a percentage such as 1%.
                              maxLength: 32
                              type: string
                            message:
                              description: message says why a result is Undecidable,
                                or where it was measured if not at the engine.
                              type: string
                            metric:
                              description: |-
                                metric is TTFT (time to first token), ITL (the gap between tokens), TPOT (a request's mean gap),
                                E2E (the whole request) or ErrorRate.
                              enum:
                              - TTFT
                              - ITL
                              - TPOT
                              - E2E
                              - ErrorRate
                              type: string
                            observations:
                              description: observations is the number of measurements
                                behind the result.
                              format: int64
                              type: integer
                            observed:
                              description: observed is what was measured. A percentile
                                is known only to its bucket, so it reads like 0.5–0.75s.
                              type: string
                            percentile:
                              description: percentile is the share of observations
                                that must be within max. Unset means p95. ErrorRate
                                has none.
                              enum:
                              - p50
                              - p75
                              - p90
                              - p95
                              - p99
                              - p99.9
                              type: string
                            result:
                              description: result is Met, Missed or Undecidable.
                              type: string
                          required:
                          - max
                          - metric
                          - result
                          type: object
                          x-kubernetes-validations:
                          - message: an ErrorRate objective has no percentile
                            rule: self.metric != 'ErrorRate' || !has(self.percentile)
                          - message: max of an ErrorRate objective is a percentage
                              below 100, such as 1%
                            rule: self.metric != 'ErrorRate' || self.max.matches('^[0-9]{1,2}([.][0-9]+)?%$')
                          - message: max of a latency objective is a positive duration
                              with a unit, such as 800ms or 2.5s
                            rule: self.metric == 'ErrorRate' || (self.max.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                              && duration(self.max) > duration('0s'))
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      offeredRate:
                        description: offeredRate is what reached the gateway, rejected
                          requests included.
                        type: string
                      readyPods:
                        description: readyPods counts the pods that were ready at
                          the end.
                        format: int32
                        type: integer
                      rejectionRate:
                        description: rejectionRate is what a limit refused.
                        type: string
                      requests:
                        description: requests is the number of requests that got their
                          first token.
                        type: string
                      running:
                        description: running is the mean number of requests in the
                          batches.
                        type: string
                      summary:
                        description: summary gives the reason for the verdict.
                        type: string
                      ttftError:
                        description: ttftError is the standard error of meanTTFT,
                          as a share of it.
                        type: string
                      verdict:
                        description: verdict is Healthy, Degraded or Inconclusive.
                        enum:
                        - Healthy
                        - Degraded
                        - Inconclusive
                        type: string
                      waiting:
                        description: waiting is the mean number of requests in the
                          queues.
                        type: string
                      window:
                        description: window is the time that was measured.
                        properties:
                          end:
                            description: end is an RFC 3339 time after start.
                            format: date-time
                            pattern: ^[12][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[+-][01][0-9]:[0-5][0-9])$
                            type: string
                          start:
                            description: start is an RFC 3339 time, such as 2026-10-01T10:05:00Z.
                            format: date-time
                            pattern: ^[12][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[+-][01][0-9]:[0-5][0-9])$
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: end must be after start
                          rule: '!has(self.start) || !has(self.end) || self.start
                            < self.end'
                    required:
                    - verdict
                    type: object
                  forecast:
                    description: forecast is what the model expected of the change,
                      going by that time.
                    properties:
                      load:
                        description: load is the traffic as a share of the capacity.
                        properties:
                          estimate:
                            description: estimate is the likeliest value.
                            type: string
                          high:
                            description: high is the most that the evidence allows.
                            type: string
                          low:
                            description: low is the least that the evidence allows.
                            type: string
                        required:
                        - estimate
                        - high
                        - low
                        type: object
                      meanE2E:
                        description: meanE2E is unset where the queue would still
                          grow.
                        properties:
                          estimate:
                            description: estimate is the likeliest value.
                            type: string
                          high:
                            description: high is the most that the evidence allows.
                            type: string
                          low:
                            description: low is the least that the evidence allows.
                            type: string
                        required:
                        - estimate
                        - high
                        - low
                        type: object
                      meanITL:
                        description: meanITL is the gap between tokens.
                        properties:
                          estimate:
                            description: estimate is the likeliest value.
                            type: string
                          high:
                            description: high is the most that the evidence allows.
                            type: string
                          low:
                            description: low is the least that the evidence allows.
                            type: string
                        required:
                        - estimate
                        - high
                        - low
                        type: object
                      meanTTFT:
                        description: meanTTFT is unset where the queue would still
                          grow.
                        properties:
                          estimate:
                            description: estimate is the likeliest value.
                            type: string
                          high:
                            description: high is the most that the evidence allows.
                            type: string
                          low:
                            description: low is the least that the evidence allows.
                            type: string
                        required:
                        - estimate
                        - high
                        - low
                        type: object
                    required:
                    - load
                    - meanITL
                    type: object
                  measuringSince:
                    description: measuringSince is when the pods were warm and the
                      backlog had stopped draining.
                    format: date-time
                    type: string
                  message:
                    description: message gives the reason for the result, with its
                      figures.
                    type: string
                  result:
                    description: result is Effective, Ineffective, Harmful or Inconclusive.
                      It is unset until it is final.
                    enum:
                    - Effective
                    - Ineffective
                    - Harmful
                    - Inconclusive
                    type: string
                  usual:
                    description: usual describes the service before the trouble, where
                      that was seen.
                    properties:
                      admittedRate:
                        description: admittedRate is what reached the engines.
                        type: string
                      cancelledShare:
                        description: cancelledShare is the share of the requests that
                          their clients stopped. failedShare includes it.
                        type: string
                      completedRate:
                        description: completedRate is what the engines finished.
                        type: string
                      failedShare:
                        description: failedShare is the share of the requests that
                          failed or never finished.
                        type: string
                      goodput:
                        description: goodput is the completed rate times the share
                          that was within the most often missed latency objective.
                        type: string
                      itlError:
                        description: itlError is the standard error of meanITL, as
                          a share of it.
                        type: string
                      meanE2E:
                        description: meanE2E is the mean duration of a request.
                        type: string
                      meanITL:
                        description: meanITL is the mean gap between tokens.
                        type: string
                      meanOutput:
                        description: meanOutput is the mean answer in tokens. Like
                          meanE2E, it allows for the answers that have not ended.
                        type: string
                      meanTTFT:
                        description: meanTTFT is the mean time to first token.
                        type: string
                      offeredRate:
                        description: offeredRate is what reached the gateway, rejected
                          requests included.
                        type: string
                      rejectionRate:
                        description: rejectionRate is what a limit refused.
                        type: string
                      requests:
                        description: requests is the number of requests that got their
                          first token.
                        type: string
                      running:
                        description: running is the mean number of requests in the
                          batches.
                        type: string
                      ttftError:
                        description: ttftError is the standard error of meanTTFT,
                          as a share of it.
                        type: string
                      waiting:
                        description: waiting is the mean number of requests in the
                          queues.
                        type: string
                    type: object
                type: object
              writes:
                description: writes are those that whyslow has made, in order, the
                  undo included. Each is listed before it is sent.
                items:
                  description: Write describes one request to the API server, with
                    secrets masked.
                  properties:
                    changes:
                      description: changes are the fields that it changes.
                      items:
                        description: Change is one difference in how the engine is
                          launched.
                        properties:
                          field:
                            description: field is a flag such as --max-num-seqs, or
                              image, env.NAME, resources.limits.cpu and the like.
                            type: string
                          from:
                            description: from is the earlier value, with secrets masked.
                              Unset means that the field was not set.
                            type: string
                          revision:
                            description: revision brought the change. It is unset
                              for a change outside the pod template, such as a ConfigMap
                              or a moved tag.
                            format: int64
                            type: integer
                          time:
                            description: time is when the change began to roll out.
                            format: date-time
                            type: string
                          to:
                            description: to is the later value, with secrets masked.
                              Unset means that the field is no longer set.
                            type: string
                        required:
                        - field
                        type: object
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                    object:
                      description: object is what is written.
                      properties:
                        apiVersion:
                          description: apiVersion is the object's group and version.
                          type: string
                        kind:
                          description: kind is the object's kind.
                          type: string
                        name:
                          description: name is the object's name.
                          type: string
                        namespace:
                          description: namespace is the object's namespace.
                          type: string
                      required:
                      - apiVersion
                      - kind
                      - name
                      - namespace
                      type: object
                    owner:
                      description: owner names what keeps the object in step with
                        another source, such as "Flux Kustomization flux-system/apps".
                      type: string
                    purpose:
                      description: purpose is Action, Undo, or CleanUp for what only
                        finishes either, such as restoring a rollout strategy.
                      enum:
                      - Action
                      - Undo
                      - CleanUp
                      type: string
                    unconfirmed:
                      description: unconfirmed means that the write is being sent,
                        or that its answer was lost and the object does not show whether
                        it arrived.
                      type: boolean
                    verb:
                      description: verb is create, patch, delete or evict.
                      type: string
                  required:
                  - object
                  - verb
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
{{- end }}
