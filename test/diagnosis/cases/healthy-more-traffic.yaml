about: Traffic doubles, well inside capacity.
replicas: 2
traffic: {rate: 2, prompt: 800, output: 200}
then:
- {at: 5m, traffic: {rate: 4}}
objectives: [{metric: TTFT, max: 500ms}]
blind: true
expect: {verdict: Healthy}
