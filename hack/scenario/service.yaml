apiVersion: apps/v1
kind: Deployment
metadata: {name: {{json .Name}}}
spec:
  replicas: {{.Replicas}}
  selector: {matchLabels: {app: {{json .Name}}}}
  template:
    metadata:
      labels: {app: {{json .Name}}}
      annotations: {prometheus.io/scrape: "{{.Scraped}}"}
    spec:
      {{- if .Node}}
      nodeSelector: {kubernetes.io/hostname: {{json .Node}}}
      tolerations: [{key: node.kubernetes.io/unschedulable, operator: Exists}]
      {{- end}}
      containers:
        - name: vllm
          image: {{json .Image}}
          command: [vllm, serve]
          args: {{json .Flags}}
          env:
          {{- range $name, $value := .Env}}
            - {name: {{json $name}}, value: {{json $value}}}
          {{- end}}
          ports: [{name: http, containerPort: 8000}]
          resources:
            limits: {nvidia.com/gpu: 1, cpu: "8", memory: 32Gi}
          {{- if not .Unprobed}}
          readinessProbe: {httpGet: {path: /health, port: http}, timeoutSeconds: 10}
          {{- end}}
          # Lets the requests in flight finish, so that a rollout fails none.
          lifecycle: {preStop: {sleep: {seconds: 3}}}
---
apiVersion: v1
kind: Service
metadata: {name: {{json .Name}}}
spec:
  selector: {app: {{json .Name}}}
  ports: [{name: http, port: 8000, targetPort: http}]
