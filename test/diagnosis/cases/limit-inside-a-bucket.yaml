about: The limit and the percentile share a bucket, so the data cannot tell.
replicas: 2
traffic: {rate: 4, prompt: 800, output: 200}
objectives: [{metric: E2E, max: 11s}]
expect: {verdict: Inconclusive, says: share the bucket}
