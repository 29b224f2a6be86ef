about: A rollout adds eager mode while answers triple.
replicas: 2
traffic: {rate: 2, prompt: 400, output: 100}
then:
- {at: 5m, rollout: {eager: true}}
- {at: 5m, traffic: {output: 300}}
expect: {verdict: Degraded, onset: 5m, causes: [EngineRegression, LongOutputs], changes: [--enforce-eager]}
