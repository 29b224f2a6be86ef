about: A worker dies of an NCCL timeout.
replicas: 2
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 5m, replica: 1, crash: {reason: Error, exitCode: 1}, log: nccl-timeout}
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [EngineCrash], replicas: [1]}
