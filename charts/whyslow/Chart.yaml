apiVersion: v2
name: whyslow
description: An operator that finds out why a vLLM service is slow. Read-only unless more is switched on.
type: application
# make dist stamps both versions.
version: 0.0.0-dev
appVersion: dev
kubeVersion: ">=1.30.0-0"
keywords: [vllm, latency, diagnosis]
