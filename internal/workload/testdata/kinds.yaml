# A workload of each other kind. The StatefulSet and the Rollout are the two sides of one model, with a router.
apiVersion: v1
kind: List
items:
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: pre, namespace: serving}
  spec:
    selector: {matchLabels: {llm-d.ai/role: prefill}}
    template: &prefill
      metadata: {labels: {model: m, llm-d.ai/role: prefill}}
      spec: {containers: [{name: vllm, command: [vllm, serve, m, --max-num-seqs=4]}]}
- apiVersion: apps/v1
  kind: ControllerRevision
  metadata: {name: pre-old, creationTimestamp: "2026-10-01T08:00:00Z", labels: {llm-d.ai/role: prefill}}
  revision: 1
  data: {spec: {template: {<<: *prefill, spec: {containers: [{name: vllm, command: [vllm, serve, m, --max-num-seqs=64]}]}}}}
- apiVersion: apps/v1
  kind: ControllerRevision
  metadata: {name: pre-new, creationTimestamp: "2026-10-01T10:00:00Z", labels: {llm-d.ai/role: prefill}}
  revision: 2
  data: {spec: {template: *prefill}}
- <<: *prefill
  apiVersion: v1
  kind: Pod
  metadata:
    name: pre-0
    namespace: serving
    labels: {model: m, llm-d.ai/role: prefill, controller-revision-hash: pre-new}
    ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: pre, controller: true}]

- apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  metadata: {name: dec, namespace: serving}
  spec:
    replicas: 2
    selector: {matchLabels: {llm-d.ai/role: decode}}
    template: &decode
      metadata: {labels: {model: m, llm-d.ai/role: decode}}
      spec: {containers: [{name: vllm, command: [vllm, serve, m, --port=8200]}]}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: dec-bbbbbbbbb
    creationTimestamp: "2026-10-01T09:00:00Z"
    labels: {model: m, llm-d.ai/role: decode}
    annotations: {rollout.argoproj.io/revision: "7"}
    ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: dec, controller: true}]
  spec: {template: *decode}
- <<: *decode
  apiVersion: v1
  kind: Pod
  metadata:
    name: dec-bbbbbbbbb-22222
    namespace: serving
    labels: {model: m, llm-d.ai/role: decode}
    ownerReferences: [{kind: ReplicaSet, name: dec-bbbbbbbbb, controller: true}]
- {apiVersion: v1, kind: Pod, metadata: {name: router, labels: {model: m}}, spec: {containers: [{name: epp, image: epp, args: [--pw=PRIVATE]}]}}

- apiVersion: leaderworkerset.x-k8s.io/v1
  kind: LeaderWorkerSet
  metadata: {name: big, namespace: serving}
  spec: &group
    leaderWorkerTemplate:
      leaderTemplate: &leader {spec: {containers: [{name: leader, command: [sh, -c, ray start --head; vllm serve m]}]}}
      workerTemplate: &worker {spec: {containers: [{name: worker, command: [sh, -c, ray start --password PRIVATE]}]}}
- apiVersion: apps/v1
  kind: ControllerRevision
  metadata: {name: big-h-1, labels: &big {leaderworkerset.sigs.k8s.io/name: big, leaderworkerset.sigs.k8s.io/template-revision-hash: h},
    ownerReferences: [{kind: LeaderWorkerSet, name: big, controller: true}]}
  revision: 1
  data: {spec: *group}
- {<<: *leader, apiVersion: v1, kind: Pod, metadata: {name: big-0, labels: {<<: *big, leaderworkerset.sigs.k8s.io/worker-index: "0"}}}
- {<<: *worker, apiVersion: v1, kind: Pod, metadata: {name: big-0-1, labels: {<<: *big, leaderworkerset.sigs.k8s.io/worker-index: "1"}}}

- apiVersion: v1
  kind: Pod
  metadata: {name: model-k-h-bcdfg, generateName: model-k-h-, namespace: serving, labels: {model: k}, ownerReferences: [{kind: Model, name: k, controller: true}]}
  spec: {containers: [{name: server, command: [python3, -m, vllm.entrypoints.openai.api_server, --model=k]}]}
