about: A lower --max-num-seqs is taken back before traffic outgrows the service.
replicas: 2
duration: 12m
traffic: {rate: 4, prompt: 800, output: 200}
engine: {maxNumSeqs: 128}
then:
- {at: 4m, rollout: {maxNumSeqs: 64}}
- {at: 5m30s, rollout: {maxNumSeqs: 128}}
- {at: 7m, traffic: {rate: 16}}
objectives: [{metric: TTFT, max: 500ms}]
expect: {verdict: Degraded, onset: 7m, causes: [Overload]}
