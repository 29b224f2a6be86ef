about: Arrivals rise past capacity and stay there. The full slots are a consequence.
replicas: 2
engine: {maxNumSeqs: 48}
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 5m, traffic: {rate: 10}}
objectives: [{metric: TTFT, max: 500ms}]
blind: true
expect: {verdict: Degraded, confidence: High, onset: 5m, causes: [Overload], trend: Worsening}
