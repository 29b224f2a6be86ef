about: A p99 needs 300 requests.
replicas: 2
traffic: {rate: 0.1, prompt: 800, output: 200}
objectives: [{metric: TTFT, percentile: p99, max: 1s}]
expect: {verdict: Inconclusive, says: too few}
