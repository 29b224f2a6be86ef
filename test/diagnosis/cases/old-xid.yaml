about: The gauge still holds an XID from last week. It explains nothing.
replicas: 2
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 5m, replica: 1, slow: 1.8}
signals:
- {name: gpu-last-xid, level: 48}
expect: {verdict: Degraded, confidence: Medium, onset: 5m, causes: [SlowReplica], replicas: [1]}
