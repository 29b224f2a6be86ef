# kubectl apply -k config/full
# config/default with every feature switched on. To leave one out, copy this file and drop its line.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: whyslow-system
labels:
- pairs:
    app.kubernetes.io/name: whyslow
resources:
- ../default
components:
- ../webhook
- ../snapshots
- ../mitigations
- ../experiments
