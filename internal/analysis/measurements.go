package analysis

import "whyslow.dev/whyslow/internal/evidence"

// measurements lists baseline against window for each signal that was seen. The names are part of the API.
func (c *incident) measurements() []Measurement {
	g := c.g
	var all []Measurement
	add := func(name, unit, query string, measure func(view) Value) {
		if m := (Measurement{name, unit, query, measure(c.baseline), measure(c.window)}); m.Baseline.Known || m.Window.Known {
			all = append(all, m)
		}
	}
	mean := func(name, unit string, s evidence.Signal) { add(name, unit, g.meanQuery(s), meanOf(s)) }
	p95 := func(name, unit string, s evidence.Signal) {
		add(name, unit, g.quantileQuery(s, 0.95), func(v view) Value {
			if d := v.distribution(s); d.Bucketed() >= observationsNeeded(0.95) {
				return d.Quantile(0.95).Estimate
			}
			return Value{}
		})
	}
	gatewayRate := func(name string, s evidence.Signal) {
		add(name, "perSecond", summedQuery(g.rateQuery(s)), func(v view) Value { return v.gatewayRate(s) })
	}
	gpu := func(name, unit string, s evidence.Signal) {
		add(name, unit, g.gaugeQuery(s), func(v view) Value { return v.gpuMean(s) })
	}
	traced := func(name string, field spanField) {
		add(name, "seconds", "", func(v view) Value { return exactQuantile(valuesOf(v.spans(), field), 0.99) })
	}

	add("Requests", "requests", "", func(v view) Value { return v.total(observations(evidence.E2E)) })
	gatewayRate("OfferedRate", evidence.GatewayRequests)
	add("AdmittedRate", "perSecond", summedQuery(g.countQuery(evidence.TTFT)), view.admitted)
	add("CompletedRate", "perSecond", summedQuery(g.countQuery(evidence.E2E)), view.completed)
	add("GenerationRate", "perSecond", summedQuery(g.rateQuery(evidence.GeneratedTokens)), func(v view) Value { return v.rate(counted(evidence.GeneratedTokens)) })
	add("FailedShare", "ratio", "", view.failureShare)
	gatewayRate("RetryRate", evidence.GatewayRetries)
	gatewayRate("RejectionRate", evidence.GatewayRejections)
	gatewayRate("TimeoutRate", evidence.GatewayTimeouts)

	mean("MeanTTFT", "seconds", evidence.TTFT)
	mean("MeanITL", "seconds", evidence.ITL)
	mean("MeanE2E", "seconds", evidence.E2E)
	mean("MeanQueue", "seconds", evidence.QueueTime)
	mean("MeanPrefill", "seconds", evidence.PrefillTime)
	mean("MeanKVTransfer", "seconds", evidence.KVTransferTime)
	add("MeanGatewayE2E", "seconds", g.meanQuery(evidence.GatewayDuration), func(v view) Value { return v.gatewayMean(evidence.GatewayDuration) })
	add("MeanApplicationTime", "seconds", "", view.applicationTime)
	p95("EstimatedP95TTFT", "seconds", evidence.TTFT)
	p95("EstimatedP95ITL", "seconds", evidence.ITL)
	p95("EstimatedP95E2E", "seconds", evidence.E2E)
	traced("TracedP99Queue", spanQueue)
	traced("TracedP99Prefill", spanPrefill)

	mean("MeanPrompt", "tokens", evidence.PromptLength)
	p95("EstimatedP95Prompt", "tokens", evidence.PromptLength)
	mean("MeanOutput", "tokens", evidence.OutputLength)
	add("CutOffShare", "ratio", g.shareQuery(evidence.FinishedAtLimit, evidence.Finished), view.cutOffShare)
	add("PrefixHitShare", "ratio", g.shareQuery(evidence.PrefixHits, evidence.PrefixQueries), view.prefixHitShare)
	add("DraftAcceptance", "ratio", g.shareQuery(evidence.AcceptedTokens, evidence.DraftTokens), view.draftAcceptance)
	add("AcceptedPerDraft", "tokens", g.shareQuery(evidence.AcceptedTokens, evidence.Drafts), func(v view) Value {
		return v.total(counted(evidence.AcceptedTokens)).Over(v.total(counted(evidence.Drafts)))
	})

	add("Replicas", "pods", "", view.replicas)
	add("DesiredReplicas", "pods", g.gaugeQuery(evidence.DesiredReplicas), func(v view) Value {
		return v.samples(g.ev.Fleet.Series[evidence.DesiredReplicas]).Mean()
	})
	add("Running", "requests", summedQuery(g.gaugeQuery(evidence.Running)), gaugeOf(evidence.Running))
	add("Waiting", "requests", summedQuery(g.gaugeQuery(evidence.Waiting)), gaugeOf(evidence.Waiting))
	add("Deferred", "requests", summedQuery(g.gaugeQuery(evidence.Deferred)), gaugeOf(evidence.Deferred))
	add("KVUsage", "ratio", g.gaugeQuery(evidence.KVUsage), func(v view) Value { return v.perEngine(evidence.KVUsage) })
	add("Preemptions", "events", summedQuery(g.rateQuery(evidence.Preemptions)), func(v view) Value { return v.total(counted(evidence.Preemptions)) })

	gpu("GPUUtilization", "ratio", evidence.GPUUtilization)
	gpu("GPUClock", "MHz", evidence.GPUClock)
	gpu("GPUTemperature", "celsius", evidence.GPUTemperature)
	gpu("GPUPower", "watts", evidence.GPUPower)
	gpu("GPUMemoryUsed", "bytes", evidence.GPUMemoryUsed)
	gpu("GPUMemoryFree", "bytes", evidence.GPUMemoryFree)
	add("CPUThrottledShare", "ratio", g.shareQuery(evidence.ThrottledPeriods, evidence.CPUPeriods), view.throttledShare)
	for _, p := range []struct {
		name, unit, query string
		signal            evidence.Signal
		measure           func(view, evidence.Series) Value
	}{
		{"ContainerCPU", "cores", g.rateQuery(evidence.ContainerCPU), evidence.ContainerCPU, view.perSecond},
		{"APIProcessCPU", "cores", g.rateQuery(evidence.ProcessCPU), evidence.ProcessCPU, view.perSecond},
		{"MemoryUsed", "bytes", g.gaugeQuery(evidence.MemoryUsed), evidence.MemoryUsed, func(v view, s evidence.Series) Value { return v.samples(s).Max() }},
		{"ScrapeTime", "seconds", g.gaugeQuery(evidence.ScrapeTime), evidence.ScrapeTime, func(v view, s evidence.Series) Value { return v.samples(s).Mean() }},
	} {
		add("Highest"+p.name, p.unit, p.query, func(v view) (highest Value) {
			for _, pod := range v.pods() {
				highest = highest.Max(p.measure(v, pod.Process.Series[p.signal]))
			}
			return highest
		})
	}
	if worst := worstSlowdown(c.speeds); worst.Known {
		all = append(all, Measurement{Name: "HighestStepSlowdown", Unit: "ratio", Window: worst})
	}
	return all
}
