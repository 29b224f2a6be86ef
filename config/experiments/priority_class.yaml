# -10 is the lowest priority for which the cluster autoscaler, by default, still adds a node.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: whyslow-experiment
description: The pods of a LatencyExperiment. They preempt nothing, and any ordinary pod preempts them.
value: -10
preemptionPolicy: Never
