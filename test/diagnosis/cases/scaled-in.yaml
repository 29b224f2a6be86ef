about: Someone scales from three replicas to one under the same load.
replicas: 3
engine: {maxNumSeqs: 48}
traffic: {rate: 5, prompt: 800, output: 200}
then:
- {at: 5m, scale: 1}
objectives: [{metric: TTFT, max: 500ms}]
blind: true
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [ReplicaLoss], says: scaled in}
