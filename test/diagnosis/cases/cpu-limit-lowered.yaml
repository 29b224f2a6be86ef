about: A rollout lowers the CPU limit and changes the image. Throttling tells which it was.
replicas: 2
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 5m, rollout: {slower: 1.6}, changes: [{field: resources.limits.cpu, from: '8', to: '1', lever: CPU, direction: Lowered}, {field: image, from: 'vllm:v1', to: 'vllm:v2', lever: Image}]}
signals:
- {name: cpu-periods, level: 10}
- {name: cpu-throttled, level: 0.2, from: 5m20s, then: 9}
- {name: gpu-utilization, level: 0.93, from: 5m20s, then: 0.5}
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [CPUStarvation], changes: [resources.limits.cpu], coincident: [image]}
