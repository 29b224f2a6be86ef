about: One GPU overheats.
replicas: 2
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 5m, replica: 1, slow: 1.8}
signals:
- {name: gpu-utilization, level: 0.93}
- {name: gpu-clock, level: 1410, from: 5m, then: 900, replica: 1}
- {name: gpu-temperature, level: 65, from: 5m, then: 88, replica: 1}
- {name: gpu-memory-used, level: 7.0e+10}
- {name: gpu-link-width, level: 16}
- {name: gpu-last-xid, level: 0}
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [GPUThrottling], replicas: [1], says: too hot}
