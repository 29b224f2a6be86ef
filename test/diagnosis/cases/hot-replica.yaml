about: Routing sends most of an unchanged load to one replica.
replicas: 3
engine: {maxNumSeqs: 48}
traffic: {rate: 6, prompt: 800, output: 200}
then:
- {at: 5m, traffic: {weights: [1, 10, 1]}}
objectives: [{metric: TTFT, max: 500ms}]
blind: true
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [HotReplica], replicas: [1]}
