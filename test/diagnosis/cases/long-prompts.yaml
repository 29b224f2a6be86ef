about: Retrieval returns four times the text.
replicas: 2
traffic: {rate: 2, prompt: 800, output: 200}
then:
- {at: 5m, traffic: {prompt: 3200}}
objectives: [{metric: TTFT, max: 500ms}]
blind: true
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [LongPrompts]}
