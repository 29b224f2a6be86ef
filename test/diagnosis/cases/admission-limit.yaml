about: A rollout lowers --max-num-seqs, and changes the image, which is harmless.
replicas: 2
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 5m, rollout: {maxNumSeqs: 8}, changes: [{field: image, from: 'vllm:v1', to: 'vllm:v2', lever: Image}]}
objectives: [{metric: TTFT, max: 500ms}]
blind: true
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [AdmissionLimit], changes: [--max-num-seqs], coincident: [image]}
