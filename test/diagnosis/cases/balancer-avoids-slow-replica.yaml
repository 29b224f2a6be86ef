about: One replica is slow and gets less traffic. Its sibling is busy, not hot.
replicas: 2
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 5m, replica: 1, slow: 3}
- {at: 5m, traffic: {weights: [3, 1]}}
expect: {verdict: Degraded, confidence: Medium, onset: 5m, causes: [SlowReplica], replicas: [1]}
