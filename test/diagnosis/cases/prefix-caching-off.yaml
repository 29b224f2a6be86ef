about: A rollout switches prefix caching off.
replicas: 2
traffic: {rate: 3, prompt: 3000, output: 100, reuse: 1, prefixTokens: 2048}
then:
- {at: 5m, rollout: {prefixCaching: false}}
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [PrefixCacheLoss], changes: [--enable-prefix-caching]}
