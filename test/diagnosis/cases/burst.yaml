about: A spike of 40 seconds queues up and drains.
replicas: 2
engine: {maxNumSeqs: 48}
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 5m, traffic: {rate: 16}}
- {at: 5m40s, traffic: {rate: 4}}
objectives: [{metric: TTFT, max: 500ms}]
blind: true
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [TrafficBurst], trend: Over}
