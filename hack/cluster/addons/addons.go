// Package addons holds manifests that run real servers in the local cluster.
package addons

import _ "embed"

var (
	// Traefik serves the Ingresses of the namespace that it is applied to, at the Service traefik.
	//go:embed traefik.yaml
	Traefik string

	// Prometheus scrapes annotated pods each second, and answers at the Service monitoring/prometheus.
	//go:embed prometheus.yaml
	Prometheus string

	// Alertmanager sends every alert to /alerts at the URL that replaces RECEIVER, and answers at the Service alertmanager.
	//go:embed alertmanager.yaml
	Alertmanager string
)
