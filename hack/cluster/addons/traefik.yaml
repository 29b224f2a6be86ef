# Traefik as the ingress controller of one namespace. Its Service is named traefik.
apiVersion: v1
kind: ServiceAccount
metadata: {name: traefik}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: traefik}
rules:
  - {apiGroups: [""], resources: [services, secrets], verbs: [list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: traefik}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: traefik}
subjects: [{kind: ServiceAccount, name: traefik}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: traefik}
spec:
  selector: {matchLabels: {app: traefik}}
  template:
    metadata: {labels: {app: traefik}, annotations: {prometheus.io/scrape: "true"}}
    spec:
      serviceAccountName: traefik
      containers:
        - name: traefik
          image: traefik:v3
          args:
            - --global.checkNewVersion=false
            - --global.sendAnonymousUsage=false
            - --entryPoints.web.address=:8000
            - --entryPoints.traefik.address=:8080
            - --ping
            - --metrics.prometheus
            - --providers.providersThrottleDuration=100ms
            - --providers.kubernetesIngress.namespaces=$(NAMESPACE)
            - --providers.kubernetesIngress.disableClusterScopeResources
            # The local cluster has no EndpointSlices, so route to the cluster IP.
            - --providers.kubernetesIngress.nativeLBByDefault
          env:
            - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
          ports:
            - {name: web, containerPort: 8000}
            - {name: metrics, containerPort: 8080}
          readinessProbe: {httpGet: {path: /ping, port: metrics}}
---
apiVersion: v1
kind: Service
metadata: {name: traefik}
spec:
  selector: {app: traefik}
  ports: [{port: 8000, targetPort: web}]
