---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
