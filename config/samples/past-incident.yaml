# Look back at an incident through a Prometheus source, on pods that KServe owns.
apiVersion: whyslow.dev/v1alpha1
kind: LatencyInvestigation
metadata: {name: chat-incident}
spec:
  selector:
    matchLabels: {serving.kserve.io/inferenceservice: chat}
  source: main
  baseline: {start: "2026-10-01T10:00:00Z", end: "2026-10-01T10:05:00Z"}
  window: {start: "2026-10-01T10:05:00Z", end: "2026-10-01T10:10:00Z"}
