about: Clients send what they always did; the gateway triples it.
replicas: 2
engine: {maxNumSeqs: 48}
timeout: 20s
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 5m, traffic: {rate: 13}}
gateway: {from: 5m, retryShare: 0.68, timedOutShare: 0.7}
objectives: [{metric: TTFT, max: 500ms}]
blind: true
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [RetryStorm]}
