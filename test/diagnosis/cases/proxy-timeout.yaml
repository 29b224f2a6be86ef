about: A route timeout cuts a third of the streams.
replicas: 2
traffic: {rate: 4, prompt: 800, output: 200}
gateway: {from: 5m, timedOutShare: 0.3}
expect: {verdict: Degraded, confidence: Medium, onset: 5m, causes: [UpstreamDelay], says: timeout cuts}
