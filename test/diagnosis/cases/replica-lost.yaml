about: A node goes away, and the replacement finds no GPU.
replicas: 2
engine: {maxNumSeqs: 48}
traffic: {rate: 5, prompt: 800, output: 200}
then:
- {at: 5m, replica: 1, lose: true}
objectives: [{metric: TTFT, max: 500ms}]
blind: true
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [ReplicaLoss], says: cannot be scheduled}
