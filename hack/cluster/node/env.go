package node

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// environment resolves the variables that the container declares.
func (c *container) environment(ctx context.Context) (map[string]string, error) {
	env, from := map[string]string{}, c.worker.volumes.sources
	for _, all := range c.spec.EnvFrom {
		var data map[string]string
		var err error
		if ref := all.ConfigMapRef; ref != nil {
			data, err = from.configMap(ctx, ref.Name, ref.Optional)
		} else if ref := all.SecretRef; ref != nil {
			data, err = from.secret(ctx, ref.Name, ref.Optional)
		}
		if err != nil {
			return nil, err
		}
		for key, value := range data {
			env[all.Prefix+key] = value
		}
	}
	for _, v := range c.spec.Env {
		if v.ValueFrom == nil {
			env[v.Name] = expand(v.Value, env)
		} else if err := c.resolve(ctx, v, env); err != nil {
			return nil, fmt.Errorf("env %s: %w", v.Name, err)
		}
	}
	return env, nil
}

func (c *container) resolve(ctx context.Context, v corev1.EnvVar, env map[string]string) (err error) {
	var data map[string]string
	var key string
	var optional *bool
	switch from, ref := c.worker.volumes.sources, v.ValueFrom; {
	case ref.FieldRef != nil:
		env[v.Name], err = podField(from.pod, ref.FieldRef)
		return err
	case ref.ResourceFieldRef != nil:
		env[v.Name] = resourceField(c.spec.Resources, ref.ResourceFieldRef)
		return nil
	case ref.ConfigMapKeyRef != nil:
		key, optional = ref.ConfigMapKeyRef.Key, ref.ConfigMapKeyRef.Optional
		data, err = from.configMap(ctx, ref.ConfigMapKeyRef.Name, optional)
	case ref.SecretKeyRef != nil:
		key, optional = ref.SecretKeyRef.Key, ref.SecretKeyRef.Optional
		data, err = from.secret(ctx, ref.SecretKeyRef.Name, optional)
	}
	if value, ok := data[key]; ok {
		env[v.Name] = value
	} else if err == nil && !isTrue(optional) {
		return fmt.Errorf("couldn't find key %q", key)
	}
	return err
}

var variableReference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand replaces $(NAME) as Kubernetes does: an unknown name stays, and $$ is a dollar sign.
func expand(value string, env map[string]string) string {
	return variableReference.ReplaceAllStringFunc(value, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, ok := env[match[2:len(match)-1]]; ok {
			return value
		}
		return match
	})
}

func podField(pod *corev1.Pod, ref *corev1.ObjectFieldSelector) (string, error) {
	field, key, indexed := strings.Cut(strings.TrimSuffix(ref.FieldPath, "']"), "['")
	if all, ok := map[string]map[string]string{"metadata.labels": pod.Labels, "metadata.annotations": pod.Annotations}[field]; ok {
		if indexed {
			return all[key], nil
		}
		var lines []string
		for _, key := range slices.Sorted(maps.Keys(all)) {
			lines = append(lines, fmt.Sprintf("%s=%q", key, all[key]))
		}
		return strings.Join(lines, "\n"), nil
	}
	value, ok := map[string]string{
		"metadata.name": pod.Name, "metadata.namespace": pod.Namespace, "metadata.uid": string(pod.UID),
		"spec.nodeName": pod.Spec.NodeName, "spec.serviceAccountName": pod.Spec.ServiceAccountName,
		"status.podIP": pod.Status.PodIP, "status.hostIP": pod.Status.HostIP,
	}[field]
	if !ok {
		return "", fmt.Errorf("this node does not provide the field %s", ref.FieldPath)
	}
	return value, nil
}

func resourceField(resources corev1.ResourceRequirements, ref *corev1.ResourceFieldSelector) string {
	list := resources.Limits
	kind, name, _ := strings.Cut(ref.Resource, ".")
	if kind == "requests" {
		list = resources.Requests
	}
	amount, divisor := list[corev1.ResourceName(name)], ref.Divisor.MilliValue()
	if divisor == 0 {
		divisor = 1000
	}
	return fmt.Sprint((amount.MilliValue() + divisor - 1) / divisor)
}

// sources reads the ConfigMaps and Secrets of a pod's namespace. A missing optional one is empty.
type sources struct {
	client kubernetes.Interface
	pod    *corev1.Pod
}

func (s sources) configMap(ctx context.Context, name string, optional *bool) (map[string]string, error) {
	found, err := s.client.CoreV1().ConfigMaps(s.pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, unlessOptional(err, optional)
	}
	data := asText(found.BinaryData)
	maps.Copy(data, found.Data)
	return data, nil
}

func (s sources) secret(ctx context.Context, name string, optional *bool) (map[string]string, error) {
	found, err := s.client.CoreV1().Secrets(s.pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, unlessOptional(err, optional)
	}
	return asText(found.Data), nil
}

func unlessOptional(err error, optional *bool) error {
	if apierrors.IsNotFound(err) && isTrue(optional) {
		return nil
	}
	return err
}

func isTrue(b *bool) bool { return b != nil && *b }

func asText(data map[string][]byte) map[string]string {
	text := make(map[string]string, len(data))
	for key, value := range data {
		text[key] = string(value)
	}
	return text
}
