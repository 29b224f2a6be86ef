about: An idle server is not a healthy one.
replicas: 2
traffic: {rate: 0, prompt: 800, output: 200}
objectives: [{metric: TTFT, max: 500ms}]
blind: true
expect: {verdict: Inconclusive, says: No request was answered}
