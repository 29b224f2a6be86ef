about: The cache was always too small.
replicas: 2
engine: {maxModelLen: 4096, kvBlocks: 700}
timeout: 60s
traffic: {rate: 4, prompt: 800, output: 200}
objectives: [{metric: TTFT, max: 500ms}]
blind: true
expect: {verdict: Degraded, causes: [KVCachePressure]}
