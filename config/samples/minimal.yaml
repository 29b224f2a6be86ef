# Find the onset, and judge against the time before it.
apiVersion: whyslow.dev/v1alpha1
kind: LatencyInvestigation
metadata: {name: chat}
spec:
  targetRef: {kind: Deployment, name: chat}
