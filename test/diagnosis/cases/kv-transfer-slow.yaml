about: The cache transfer falls back to a slow transport.
replicas: 2
traffic: {rate: 4, prompt: 800, output: 200}
signals:
- {name: kv-transfer-time, level: 0.03, from: 5m, then: 1.2}
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [KVTransferSlow]}
