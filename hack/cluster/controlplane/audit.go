package controlplane

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"time"
)

const (
	auditPolicyFile = "audit.yaml"
	auditLogFile    = "audit.log"
	auditPolicy     = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata, userGroups: ["system:serviceaccounts"], verbs: [create, update, patch, delete, deletecollection]}]`
)

// Write is a ServiceAccount's request to change something, as the API server's audit log has it.
type Write struct {
	Verb, RequestURI         string
	User                     struct{ Username string }
	ObjectRef                struct{ APIGroup, Resource, Subresource, Namespace, Name string }
	RequestReceivedTimestamp time.Time
}

func (c *ControlPlane) auditFlags() ([]string, error) {
	return []string{"--audit-policy-file=" + c.path(auditPolicyFile), "--audit-log-path=" + c.path(auditLogFile), "--audit-log-maxsize=10000"},
		os.WriteFile(c.path(auditPolicyFile), []byte(auditPolicy), 0o600)
}

// Writes returns the writes so far, refused ones included, but no dry runs. It needs Options.Audit.
func (c *ControlPlane) Writes() ([]Write, error) {
	log, err := os.ReadFile(c.path(auditLogFile))
	var writes []Write
	for line := range bytes.Lines(log) {
		var w Write
		// A kill may have cut a line short.
		if json.Unmarshal(line, &w) == nil && !strings.Contains(w.RequestURI, "dryRun=All") {
			writes = append(writes, w)
		}
	}
	return writes, err
}
