about: With no log, GPU memory cannot be excluded.
replicas: 2
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 5m, replica: 1, crash: {reason: Error, exitCode: 1}}
expect: {verdict: Degraded, confidence: Medium, onset: 5m, causes: [EngineCrash], replicas: [1]}
