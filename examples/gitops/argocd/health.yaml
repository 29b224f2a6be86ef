# Health checks for whyslow's kinds. Merge them into Argo CD's settings:
#   kubectl patch configmap argocd-cm -n argocd --patch-file health.yaml
# An app is as healthy as its worst resource, so none is Degraded for what it found, or for waiting.
data:
  resource.customizations.health.whyslow.dev_LatencyInvestigation: &report |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the operator"}
    end
    local health = {status = "Progressing", message = "Under way"}
    for _, condition in ipairs(status.conditions or {}) do
      if condition.type == "Ready" then
        health.message = condition.message
      end
      -- One that could reach no answer has ended too, and says nothing of the app.
      if (condition.type == "Ready" or condition.type == "Stalled") and condition.status == "True" then
        health.status = "Healthy"
      end
    end
    return health
  resource.customizations.health.whyslow.dev_LatencyExperiment: *report
  resource.customizations.health.whyslow.dev_Mitigation: &order |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the operator"}
    end
    local health = {status = "Progressing", message = "Under way"}
    for _, condition in ipairs(status.conditions or {}) do
      -- Stalled means that it was refused, or needs a person. Waiting, stale and expired are Ready.
      if condition.type == "Stalled" and condition.status == "True" then
        return {status = "Degraded", message = condition.message}
      end
      if condition.type == "Ready" then
        health.message = condition.message
        if condition.status == "True" then
          health.status = "Healthy"
        end
      end
    end
    return health
  resource.customizations.health.whyslow.dev_LatencyPolicy: *order
