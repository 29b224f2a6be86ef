about: A rollout lowers the cap while the gateway adds a delay.
replicas: 2
traffic: {rate: 4, prompt: 800, output: 200}
then:
- {at: 5m, rollout: {maxNumSeqs: 10}}
gateway: {from: 5m, delay: 20s}
expect: {verdict: Degraded, onset: 5m, causes: [AdmissionLimit, UpstreamDelay], changes: [--max-num-seqs]}
