about: A new image has slower kernels.
replicas: 2
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 5m, rollout: {slower: 1.6}, changes: [{field: image, from: 'vllm:v1', to: 'vllm:v2', lever: Image}]}
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [EngineRegression], changes: [image]}
