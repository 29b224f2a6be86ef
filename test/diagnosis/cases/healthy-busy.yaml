about: GPU at 95%, cache at 90% and every objective met is a well-used server.
replicas: 2
engine: {maxModelLen: 4096, kvBlocks: 2400}
traffic: {rate: 6.2, prompt: 800, output: 200}
signals:
- {name: gpu-utilization, level: 0.95}
objectives: [{metric: TTFT, max: 2.5s}, {metric: ITL, max: 200ms}, {metric: ErrorRate, max: 1%}]
blind: true
expect: {verdict: Healthy}
