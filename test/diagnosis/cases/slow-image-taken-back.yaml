about: A slow image is rolled back, and is still what explains the trouble that it made.
replicas: 2
duration: 14m
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 6m, rollout: {slower: 1.8}, changes: [{field: image, from: 'vllm:v1', to: 'vllm:v2', lever: Image}]}
- {at: 12m, rollout: {slower: 0.556}, changes: [{field: image, from: 'vllm:v2', to: 'vllm:v1', lever: Image}]}
expect: {verdict: Degraded, onset: 6m, causes: [EngineRegression], changes: [image], says: 'went from vllm:v1 to vllm:v2 in revision 2'}
