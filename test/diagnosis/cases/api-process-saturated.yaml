about: The event loop of one replica has no time left.
replicas: 2
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 5m, replica: 1, slow: 1.8}
signals:
- {name: process-cpu, level: 0.3, from: 5m, then: 1, replica: 1}
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [CPUStarvation], replicas: [1]}
