about: Clients give up, and with no gateway metrics the extra load could be their retries.
replicas: 2
engine: {maxNumSeqs: 48}
timeout: 20s
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 5m, traffic: {rate: 14}}
objectives: [{metric: TTFT, max: 500ms}]
blind: true
expect: {verdict: Degraded, confidence: Medium, onset: 5m, causes: [Overload], says: retries}
