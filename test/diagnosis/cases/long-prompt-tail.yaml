about: One request in ten becomes very long.
replicas: 2
traffic: {rate: 3, prompt: 800, output: 200}
then:
- {at: 5m, traffic: {longShare: 0.1, longPrompt: 9000}}
objectives: [{metric: TTFT, max: 500ms}]
blind: true
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [LongPrompts], says: median held}
