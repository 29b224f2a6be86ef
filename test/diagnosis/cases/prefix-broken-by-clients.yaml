about: Clients put a timestamp in front of the shared prompt.
replicas: 2
traffic: {rate: 3, prompt: 3000, output: 100, reuse: 1, prefixTokens: 2048}
then:
- {at: 5m, traffic: {reuse: 0}}
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [PrefixCacheLoss]}
