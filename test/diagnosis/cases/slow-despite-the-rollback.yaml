about: The pods slow down as a new image arrives, and stay slow once it is rolled back. So the image is not the cause.
replicas: 2
duration: 14m
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 6m, rollout: {slower: 1.8}, changes: [{field: image, from: 'vllm:v1', to: 'vllm:v2', lever: Image}]}
- {at: 10m, rollout: {}, changes: [{field: image, from: 'vllm:v2', to: 'vllm:v1', lever: Image}]}
expect: {verdict: Degraded, confidence: Medium, onset: 6m, causes: [SlowReplica], replicas: [2, 3, 4, 5], coincident: [image]}
