# Judge against objectives, which needs no history.
apiVersion: whyslow.dev/v1alpha1
kind: LatencyInvestigation
metadata: {name: chat-objectives}
spec:
  targetRef: {kind: Deployment, name: chat}
  objectives:
  - {metric: TTFT, percentile: p95, max: 750ms}
  - {metric: ITL, percentile: p99, max: 100ms}
  - {metric: ErrorRate, max: 1%}
  timeout: 5m
