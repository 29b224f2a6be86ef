about: A harmless lower --max-num-seqs is taken back, and a later rollout lowers it too far.
replicas: 2
duration: 12m
traffic: {rate: 4, prompt: 800, output: 200}
engine: {maxNumSeqs: 128}
then:
- {at: 4m, rollout: {maxNumSeqs: 64}}
- {at: 5m30s, rollout: {maxNumSeqs: 128}}
- {at: 7m, rollout: {maxNumSeqs: 8}}
objectives: [{metric: TTFT, max: 500ms}]
expect: {verdict: Degraded, onset: 7m, causes: [AdmissionLimit], changes: [--max-num-seqs], says: 'went from 128 to 8 in revision 4 at 10:07:00'}
