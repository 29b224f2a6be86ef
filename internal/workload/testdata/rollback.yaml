# chat was rolled out (2) and back (3), and its tag has moved since. chat-v2 shares its labels.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: chat
  namespace: serving
  annotations: {kubectl.kubernetes.io/last-applied-configuration: PRIVATE}
spec:
  replicas: 4
  selector: {matchLabels: {app: chat}}
  template:
    metadata: {labels: {app: chat}}
    spec: {containers: [{name: vllm, image: vllm/vllm-openai, args: [m, --api-key=PRIVATE-1]}]}
---
apiVersion: apps/v1
kind: ReplicaSetList
items:
- metadata:
    name: chat-bbbbbbbbb
    namespace: serving
    creationTimestamp: "2026-10-01T08:00:00Z"
    labels: {app: chat}
    annotations: {deployment.kubernetes.io/revision: "3", deployment.kubernetes.io/revision-history: "1"}
    ownerReferences: [{kind: Deployment, name: chat, controller: true}]
  spec:
    template:
      metadata: {labels: {app: chat}}
      spec: {containers: [{name: vllm, image: vllm/vllm-openai, args: [m, --api-key=PRIVATE-1]}]}
- metadata:
    name: chat-ccccccccc
    namespace: serving
    creationTimestamp: "2026-10-01T09:00:00Z"
    labels: {app: chat}
    annotations: {deployment.kubernetes.io/revision: "2"}
    ownerReferences: [{kind: Deployment, name: chat, controller: true}]
  spec: {template: {spec: {containers: [{name: vllm, image: vllm/vllm-openai, args: [m, --api-key=PRIVATE-2, --enforce-eager]}]}}}
- metadata:
    name: chat-v2-ddddddddd
    namespace: serving
    labels: {app: chat}
    ownerReferences: [{kind: Deployment, name: chat-v2, controller: true}]
---
apiVersion: v1
kind: PodList
items:
- metadata: &meta
    name: chat-bbbbbbbbb-22222
    namespace: serving
    creationTimestamp: "2026-10-01T10:00:30Z"
    labels: {app: chat, customer: PRIVATE}
    ownerReferences: [{kind: ReplicaSet, name: chat-bbbbbbbbb, controller: true}]
  spec: &spec
    nodeName: n1
    containers: [{name: proxy, image: envoy}, {name: vllm, image: vllm/vllm-openai, args: [m, --api-key=PRIVATE-1]}]
  status:
    podIP: 127.0.0.2
    conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-10-01T10:02:00Z"}]
    containerStatuses: [{name: vllm, imageID: "r@sha256:old", state: {running: {startedAt: "2026-10-01T10:01:00Z"}}}]
- metadata: {<<: *meta, name: chat-bbbbbbbbb-44444}
  spec: *spec
  status:
    phase: Running
    conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-10-01T10:21:00Z"}]
    containerStatuses:
    - name: vllm
      imageID: r@sha256:new
      restartCount: 3
      state: {waiting: {reason: CrashLoopBackOff, message: PRIVATE}}
      lastState: {terminated: {reason: OOMKilled, exitCode: 137, message: PRIVATE, startedAt: "2026-10-01T10:20:00Z", finishedAt: "2026-10-01T10:21:00Z"}}
- metadata: {<<: *meta, name: chat-bbbbbbbbb-55555}
  spec: {<<: *spec, nodeName: ""}
  status:
    conditions:
    - {type: PodScheduled, status: "False", lastTransitionTime: "2026-10-01T10:22:00Z", message: "1 had untolerated taint {PRIVATE}, 1 Insufficient cpu, 3 Insufficient nvidia.com/gpu."}
- metadata: {<<: *meta, name: chat-bbbbbbbbb-66666, deletionTimestamp: "2026-10-01T10:23:30Z", deletionGracePeriodSeconds: 30}
  spec: *spec
- metadata: {<<: *meta, name: chat-v2-ddddddddd-77777, ownerReferences: [{kind: ReplicaSet, name: chat-v2-ddddddddd, controller: true}]}
  spec: *spec
---
apiVersion: v1
kind: EventList
items:
- {metadata: {name: a}, involvedObject: {kind: Deployment, name: chat}, firstTimestamp: "2026-10-01T10:00:00Z", message: Scaled up replica set chat-bbbbbbbbb from 0 to 1}
- {metadata: {name: b}, involvedObject: {kind: Deployment, name: chat}, firstTimestamp: "2026-10-01T10:02:00Z", message: Scaled down replica set chat-ccccccccc to 0 from 1}
- {metadata: {name: c}, involvedObject: {kind: Deployment, name: chat}, firstTimestamp: "2026-10-01T10:23:00Z", message: Scaled down replica set chat-bbbbbbbbb from 5 to 4}
- &probe
  metadata: {name: d}
  involvedObject: {kind: Pod, name: chat-bbbbbbbbb-88888, fieldPath: "spec.containers{vllm}"}
  type: Warning
  reason: Unhealthy
  message: 'Liveness probe failed: Get "http://PRIVATE/health": context deadline exceeded'
  count: 3
  firstTimestamp: "2026-10-01T10:10:00Z"
  lastTimestamp: "2026-10-01T10:10:20Z"
- {<<: *probe, metadata: {name: e}, type: Normal, reason: Killing, count: 1, message: "Container vllm failed liveness probe, will be restarted"}
- {<<: *probe, metadata: {name: f}, type: Normal, reason: Killing, message: Stopping container vllm}
- {<<: *probe, metadata: {name: g}, involvedObject: {kind: Pod, name: chat-v2-ddddddddd-77777}}
- {<<: *probe, metadata: {name: h}, involvedObject: {kind: Pod, name: chat-bbbbbbbbb-22222, fieldPath: "spec.containers{proxy}"}}
---
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata: {name: n1, labels: {nvidia.com/gpu.product: H100, nvidia.com/cuda.driver.major: "550", nvidia.com/cuda.driver.minor: "54"}}
- {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: keda-hpa-chat}, spec: {scaleTargetRef: {kind: Deployment, name: chat}, maxReplicas: 9}}
- {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: chat}, spec: {scaleTargetRef: {name: chat}, maxReplicaCount: 9, triggers: [PRIVATE]}}
- {apiVersion: v1, kind: Service, metadata: {name: chat}, spec: {selector: {app: chat}}}
- {apiVersion: v1, kind: Service, metadata: {name: everything}}
- {apiVersion: inference.networking.k8s.io/v1, kind: InferencePool, metadata: {name: pool}, spec: {selector: {matchLabels: {app: chat}}}}
- {apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: to-pool}, spec: {hostnames: [PRIVATE], rules: [{backendRefs: [{kind: InferencePool, name: pool}]}]}}
- {apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: elsewhere}, spec: {rules: [{backendRefs: [{name: chat, namespace: other}]}]}}
- {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {rules: [{host: PRIVATE, http: {paths: [{backend: {service: {name: chat}}}]}}]}}
