about: A clock falls, and nobody notices.
replicas: 2
traffic: {rate: 4, prompt: 800, output: 200}
signals:
- {name: gpu-utilization, level: 0.93}
- {name: gpu-clock, level: 1410, from: 5m, then: 1100, replica: 1}
- {name: gpu-temperature, level: 65}
- {name: gpu-memory-used, level: 7.0e+10}
- {name: gpu-link-width, level: 16}
- {name: gpu-last-xid, level: 0}
objectives: [{metric: TTFT, max: 500ms}]
blind: true
expect: {verdict: Healthy}
