about: Answers become three times as long.
replicas: 2
traffic: {rate: 2, prompt: 800, output: 200}
then:
- {at: 5m, traffic: {output: 600}}
objectives: [{metric: E2E, max: 15s}]
blind: true
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [LongOutputs]}
