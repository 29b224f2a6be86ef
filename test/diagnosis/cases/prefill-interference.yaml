about: A rollout raises the token budget, so one long prompt pauses every stream.
replicas: 2
engine: {maxNumBatchedTokens: 512}
traffic: {rate: 4, prompt: 300, output: 100, longShare: 0.06, longPrompt: 8000}
then:
- {at: 5m, rollout: {maxNumBatchedTokens: 16384}}
objectives: [{metric: ITL, percentile: p99.9, max: 200ms}]
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [PrefillInterference], changes: [--max-num-batched-tokens]}
