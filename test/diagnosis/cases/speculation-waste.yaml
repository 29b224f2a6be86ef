about: A rollout switches on speculation whose drafts are rejected.
replicas: 2
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 5m, rollout: {draftTokens: 8, acceptance: 0.05}}
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [SpeculationWaste], changes: [--speculative-config]}
