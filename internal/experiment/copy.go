package experiment

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"whyslow.dev/whyslow/internal/experiment/replay"
)

// keptLabels give a pod the cloud identity with which it may fetch its model, and its place in a mesh. A copy has no others of the target's.
var keptLabels = []string{"azure.workload.identity/use", "sidecar.istio.io/inject", "istio.io/rev", "istio.io/dataplane-mode", "istio.io/use-waypoint"}

func (p *plan) copyLabels() labels.Set {
	set := p.childMeta(roleCopy, "").Labels
	for _, key := range keptLabels {
		if value, ok := p.Template.Labels[key]; ok {
			set[key] = value
		}
	}
	return set
}

// copyJob is one replica as the slot's side has it, less what ties it to production.
func (p *plan) copyJob(s slot) *batchv1.Job {
	from := p.sides[s.side]
	pod := from.pod.DeepCopy()
	pod.NodeName, pod.Hostname, pod.Subdomain, pod.ReadinessGates = "", "", "", nil
	for i := range pod.Containers {
		c := &pod.Containers[i]
		for j := range c.Ports {
			c.Ports[j].HostPort = 0
		}
		if c.Lifecycle != nil {
			c.Lifecycle.PreStop = nil // There is no traffic to drain.
		}
		if c.Name == from.launch.Container && c.ReadinessProbe == nil {
			c.ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{
				Path: "/health", Port: intstr.FromInt(from.launch.Port), Scheme: corev1.URIScheme(strings.ToUpper(cmp.Or(from.launch.Scheme, "http"))),
			}}}
		}
	}
	for _, name := range configMapReferences(pod) {
		if _, edited := p.edited[*name]; edited && s.side == replay.Candidate {
			*name = p.childName(roleCopy, configMapSuffix(*name))
		}
	}
	job := p.job(roleCopy, s.copySuffix, pod, p.copyTime(s))
	job.Spec.Template.Labels, job.Spec.Template.Annotations = p.copyLabels(), maps.Clone(p.Template.Annotations)
	// Production's dashboards and autoscalers must not count the copy's metrics.
	maps.DeleteFunc(job.Spec.Template.Annotations, func(key, _ string) bool {
		return strings.HasPrefix(key, "prometheus.io/") || strings.HasPrefix(key, "ad.datadoghq.com/")
	})
	return job
}

func configMapSuffix(name string) string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(name))) }

// editedConfigMaps are the candidate's own, where the changed value lives in one.
func (p *plan) editedConfigMaps() []client.Object {
	var copies []client.Object
	for name, data := range p.edited {
		copies = append(copies, &corev1.ConfigMap{
			ObjectMeta: p.childMeta(roleCopy, configMapSuffix(name)), Data: data, BinaryData: p.configMaps[name].BinaryData, Immutable: new(true),
		})
	}
	return copies
}

// configMapReferences points to each place in which the pod names a ConfigMap.
func configMapReferences(pod *corev1.PodSpec) []*string {
	var names []*string
	for _, volume := range pod.Volumes {
		if volume.ConfigMap != nil {
			names = append(names, &volume.ConfigMap.Name)
		}
		for _, source := range cmp.Or(volume.Projected, &corev1.ProjectedVolumeSource{}).Sources {
			if source.ConfigMap != nil {
				names = append(names, &source.ConfigMap.Name)
			}
		}
	}
	for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, source := range c.EnvFrom {
			if source.ConfigMapRef != nil {
				names = append(names, &source.ConfigMapRef.Name)
			}
		}
		for _, variable := range c.Env {
			if from := variable.ValueFrom; from != nil && from.ConfigMapKeyRef != nil {
				names = append(names, &from.ConfigMapKeyRef.Name)
			}
		}
	}
	return names
}
