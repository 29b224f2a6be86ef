about: More sequences decode at once. Nothing queues.
replicas: 2
traffic: {rate: 3, prompt: 100, output: 400}
then:
- {at: 5m, traffic: {rate: 11}}
objectives: [{metric: ITL, percentile: p50, max: 50ms}]
blind: true
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [DecodePressure]}
