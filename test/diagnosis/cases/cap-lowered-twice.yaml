about: Two rollouts in a row lower --max-num-seqs.
replicas: 2
duration: 12m
traffic: {rate: 4, prompt: 800, output: 200}
engine: {maxNumSeqs: 128}
then:
- {at: 5m30s, rollout: {maxNumSeqs: 64}}
- {at: 7m, rollout: {maxNumSeqs: 8}}
objectives: [{metric: TTFT, max: 500ms}]
expect: {verdict: Degraded, onset: 7m, causes: [AdmissionLimit], changes: [--max-num-seqs, --max-num-seqs], says: 'went from 128 to 8 in revisions 2 to 3, starting at 10:05:30'}
