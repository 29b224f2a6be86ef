package node

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"whyslow.dev/whyslow/hack/cluster/controlplane"
)

const (
	serviceAccountPath = "/var/run/secrets/kubernetes.io/serviceaccount"
	// KubeconfigPath is where, under its root, a container finds its ServiceAccount as a kubeconfig.
	KubeconfigPath = "/var/run/kubeconfig"

	maxTerminationMessage = 4096
)

// A launch adapts a container to a host with no namespaces. Its files are under
// a folder, root, and so its arguments and environment are rewritten: a mount's
// path gains that prefix, and a wildcard listen address becomes the pod's own.
type launch struct {
	root, ip    string
	mountPaths  []string
	messagePath string
	programs    map[string]string
	argv, env   []string
}

func (c *container) prepare(ctx context.Context, image Image) (*launch, error) {
	w := c.worker
	l := &launch{
		root: filepath.Join(w.dir, "containers", c.spec.Name), ip: w.pod.Status.PodIP, programs: image.Programs,
		messagePath: c.spec.TerminationMessagePath, mountPaths: []string{c.spec.TerminationMessagePath},
	}
	for _, m := range c.spec.VolumeMounts {
		l.mountPaths = append(l.mountPaths, path.Clean(m.MountPath))
	}
	if err := l.makeRoot(c); err != nil {
		return nil, err
	}

	declared, err := c.environment(ctx)
	if err != nil {
		return nil, err
	}
	env := map[string]string{
		"PATH": l.path("bin") + ":/usr/bin:/bin", "HOME": l.root, "TMPDIR": l.path("tmp"), "HOSTNAME": w.pod.Name,
		"POD_IP": l.ip, "CONTAINER_ROOT": l.root, "CONTAINER_IMAGE": c.spec.Image,
	}
	if slices.Contains(l.mountPaths, serviceAccountPath) {
		env[clientcmd.RecommendedConfigPathEnvVar] = l.path(KubeconfigPath)
		user := &clientcmdapi.AuthInfo{TokenFile: l.path(serviceAccountPath + "/token")}
		config := controlplane.Kubeconfig(w.agent.Config.Host, w.agent.Config.CAData, user, w.pod.Namespace)
		if err := clientcmd.WriteToFile(config, l.path(KubeconfigPath)); err != nil {
			return nil, err
		}
	}
	for name, value := range declared {
		env[name] = l.rewrite(value)
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		l.env = append(l.env, name+"="+env[name])
	}

	if len(c.spec.Command) == 0 {
		l.argv = slices.Clone(image.Entrypoint)
	}
	for _, arg := range slices.Concat(c.spec.Command, c.spec.Args) {
		l.argv = append(l.argv, expand(arg, declared))
	}
	if len(l.argv) == 0 {
		return nil, errors.New("no command specified")
	}
	return l, nil
}

// makeRoot gives a container fresh files at each start, with its mounts and programs linked in.
func (l *launch) makeRoot(c *container) error {
	if err := os.RemoveAll(l.root); err != nil {
		return err
	}
	links := map[string]string{}
	for name, binary := range l.programs {
		links["/bin/"+name] = binary
	}
	for _, m := range c.spec.VolumeMounts {
		target := filepath.Join(c.worker.volumes.dir, m.Name, m.SubPath)
		if _, err := os.Stat(target); errors.Is(err, fs.ErrNotExist) {
			if err := os.MkdirAll(target, 0o755); err != nil {
				return err
			}
		}
		links[path.Clean(m.MountPath)] = target
	}
	// In order, so that a mount inside another is linked after it.
	for _, name := range slices.Sorted(maps.Keys(links)) {
		link := l.path(name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o755), os.RemoveAll(link), os.Symlink(links[name], link)); err != nil {
			return err
		}
	}
	return errors.Join(os.MkdirAll(l.path("tmp"), 0o755), os.MkdirAll(filepath.Dir(l.path(l.messagePath)), 0o755))
}

func (l *launch) path(inContainer string) string { return filepath.Join(l.root, inContainer) }

// command finds argv's program in the image, at whatever path it is named, or else on the host.
func (l *launch) command(argv []string) *exec.Cmd {
	args := make([]string, len(argv))
	for i, arg := range argv {
		args[i] = l.rewrite(arg)
	}
	program := args[0]
	if name := path.Base(program); l.programs[name] != "" {
		program = l.path("bin/" + name)
	} else if name == program {
		onHost, _ := exec.LookPath("/usr/bin/" + name)
		program = cmp.Or(onHost, "/bin/"+name)
	}
	return &exec.Cmd{Path: program, Args: args, Env: l.env, Dir: l.root}
}

var (
	wildcardAddress = regexp.MustCompile(`(^|=)(?:0\.0\.0\.0|\[::\])?(:\d+)$`)
	absolutePath    = regexp.MustCompile(`(?:^|[\s=,:;<>("'])/[^\s=,:;<>()"']*`)
)

func (l *launch) rewrite(value string) string {
	value = wildcardAddress.ReplaceAllString(value, "${1}"+l.ip+"${2}")
	return absolutePath.ReplaceAllStringFunc(value, func(match string) string {
		start := strings.IndexByte(match, '/')
		for _, mount := range l.mountPaths {
			if strings.HasPrefix(match[start:]+"/", mount+"/") {
				return match[:start] + l.root + match[start:]
			}
		}
		return match
	})
}

func (l *launch) terminationMessage() string {
	message, _ := os.ReadFile(l.path(l.messagePath)) // Most containers leave none.
	return string(message[max(0, len(message)-maxTerminationMessage):])
}
