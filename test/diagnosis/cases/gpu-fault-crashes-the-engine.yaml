about: A GPU falls off the bus. The crash is its consequence.
replicas: 2
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 5m, replica: 1, crash: {reason: Error, exitCode: 1}, log: engine-dead}
signals:
- {name: gpu-utilization, level: 0.93}
- {name: gpu-clock, level: 1410}
- {name: gpu-temperature, level: 65}
- {name: gpu-memory-used, level: 7.0e+10}
- {name: gpu-link-width, level: 16}
- {name: gpu-last-xid, level: 0, from: 5m, then: 79, replica: 1}
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [GPUFault], replicas: [1]}
