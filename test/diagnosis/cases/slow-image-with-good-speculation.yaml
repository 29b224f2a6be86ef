about: Drafts are accepted as ever; the image is what is slow.
replicas: 2
engine: {draftTokens: 5, acceptance: 0.8}
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 5m, rollout: {slower: 1.8}, changes: [{field: image, from: 'vllm:v1', to: 'vllm:v2', lever: Image}]}
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [EngineRegression], changes: [image]}
