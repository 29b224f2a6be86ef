about: Two slots were never enough. There is no onset and no change.
replicas: 2
engine: {maxNumSeqs: 2}
timeout: 60s
traffic: {rate: 0.85, prompt: 800, output: 200}
objectives: [{metric: TTFT, max: 500ms}]
blind: true
expect: {verdict: Degraded, causes: [AdmissionLimit], advice: [FewSequenceSlots]}
