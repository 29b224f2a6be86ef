about: The liveness probe times out on a busy engine. The exit code is that of an OOM kill.
replicas: 2
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 5m, replica: 1, crash: {reason: Error, exitCode: 137}, event: LivenessFailed}
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [ProbeFailure], replicas: [1]}
