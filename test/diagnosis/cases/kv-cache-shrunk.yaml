about: A rollout leaves the cache a twentieth of its size.
replicas: 2
engine: {maxModelLen: 4096}
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 5m, rollout: {kvBlocks: 700}}
objectives: [{metric: TTFT, max: 500ms}]
blind: true
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [KVCachePressure], changes: [--num-gpu-blocks-override]}
