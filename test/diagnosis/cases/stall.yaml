about: One engine stops stepping while its HTTP server answers.
replicas: 2
timeout: 60s
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 5m, replica: 1, hang: true}
objectives: [{metric: TTFT, max: 500ms}]
blind: true
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [EngineStall], replicas: [1]}
