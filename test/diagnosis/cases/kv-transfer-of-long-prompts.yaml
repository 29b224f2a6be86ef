about: Transfers take longer only because prompts are longer.
replicas: 2
traffic: {rate: 2, prompt: 800, output: 200}
then:
- {at: 5m, traffic: {prompt: 3200}}
signals:
- {name: kv-transfer-time, level: 0.1, from: 5m, then: 0.4}
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [LongPrompts]}
