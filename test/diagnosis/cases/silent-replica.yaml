about: One replica does no more work and shows no requests, as after hanging while idle. The other meets the objective.
replicas: 2
traffic: {rate: 2, prompt: 800, output: 200}
then:
- {at: 9m, traffic: {rate: 2, prompt: 800, output: 200, weights: [1, 0]}}
objectives: [{metric: TTFT, max: 1s}]
expect: {verdict: Inconclusive, says: is ready}
