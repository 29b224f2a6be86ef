about: The engine runs out of GPU memory.
replicas: 2
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 5m, replica: 1, crash: {reason: Error, exitCode: 1}, log: cuda-oom}
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [OutOfMemory], replicas: [1], says: GPU memory}
