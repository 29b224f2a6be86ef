about: A burst came and went half an hour ago. The trouble now is another.
replicas: 2
duration: 50m
engine: {maxNumSeqs: 48}
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 10m, traffic: {rate: 20}}
- {at: 11m, traffic: {rate: 4}}
- {at: 42m, traffic: {prompt: 2000}}
expect: {verdict: Degraded, confidence: High, onset: 42m, causes: [LongPrompts]}
