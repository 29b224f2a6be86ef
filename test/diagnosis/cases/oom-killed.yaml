about: The container runs out of host memory.
replicas: 2
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 5m, replica: 1, crash: {reason: OOMKilled, exitCode: 137}}
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [OutOfMemory], replicas: [1], says: host memory}
