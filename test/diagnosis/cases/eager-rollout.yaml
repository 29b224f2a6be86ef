about: A rollout adds --enforce-eager.
replicas: 2
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 5m, rollout: {eager: true}}
objectives: [{metric: ITL, percentile: p50, max: 50ms}]
blind: true
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [EngineRegression], changes: [--enforce-eager]}
