about: Requests wait in front of an engine that is as fast as before.
replicas: 2
traffic: {rate: 4, prompt: 800, output: 200}
gateway: {from: 5m, delay: 12s}
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [UpstreamDelay]}
