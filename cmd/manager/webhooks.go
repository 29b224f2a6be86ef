package main

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const snapshotWebhooks = "whyslow-snapshots"

// webhookConfigurations names the configurations whose caBundle the operator keeps. Each feature's role allows get and update on its own.
func (s *settings) webhookConfigurations() []client.Object {
	var own []client.Object
	if s.enableSnapshots {
		own = append(own, &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: snapshotWebhooks}})
	}
	if s.experiments.enabled {
		own = append(own, &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: experimentWebhooks}})
	}
	if s.mitigations.enabled {
		own = append(own, &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: mitigationWebhooks}})
	}
	return own
}
