---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
