apiVersion: whyslow.dev/v1alpha1
kind: LatencyExperiment
metadata: {name: more-sequences}
spec:
  targetRef: {kind: Deployment, name: chat}
  hypothesis: Requests queue behind --max-num-seqs while the KV cache has room.
  prediction: {metric: TTFT, statistic: p95, marginPercent: 20}
  change:
    flag: {name: --max-num-seqs, value: "128"}
  load:
    classes:
    - {name: chat, rate: "4", promptTokens: {mean: 800, spread: "0.5"}, outputTokens: {mean: 200, spread: "0.5"}}
  objectives:
  - {metric: TTFT, max: 800ms}
  - {metric: ITL, max: 80ms}
