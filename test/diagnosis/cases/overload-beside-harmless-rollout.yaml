about: A new image lands during an overload, and is not to blame.
replicas: 2
engine: {maxNumSeqs: 48}
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 5m, traffic: {rate: 10}}
- {at: 5m, rollout: {}, changes: [{field: image, from: 'vllm:v1', to: 'vllm:v2', lever: Image}]}
objectives: [{metric: TTFT, max: 500ms}]
blind: true
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [Overload], coincident: [image]}
