about: Overload, then a full cache, then preemptions. Only the first is a finding.
replicas: 2
engine: {kvBlocks: 3000, maxModelLen: 8192}
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 5m, traffic: {rate: 11}}
objectives: [{metric: TTFT, max: 500ms}]
blind: true
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [Overload], says: "the KV cache is full, so"}
