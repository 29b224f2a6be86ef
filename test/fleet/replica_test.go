package fleet

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/procfs"

	"whyslow.dev/whyslow/hack/cluster/process"
)

var pprofAddress = flag.String("pprof", "", "`address` at which the manager can be profiled")

// A replica is a running program that has metrics: the manager, or Prometheus.
type replica struct {
	*process.Process
	tb         testing.TB
	metricsURL string
}

// startManager runs the manager until it is killed or the test ends, and waits until it is ready.
func startManager(tb testing.TB, flags ...string) *replica {
	tb.Helper()
	return startManagerBy(tb, []string{managerPath}, flags...)
}

// startManagerBy is startManager through a command that ends with the manager's path.
func startManagerBy(tb testing.TB, command []string, flags ...string) *replica {
	tb.Helper()
	output, err := os.CreateTemp(tb.TempDir(), "manager")
	must(tb, err)
	at := func(port int) string { return fmt.Sprintf("%s:%d", servingIP, port) }
	started, err := process.Start(&exec.Cmd{Path: command[0], Env: []string{"KUBECONFIG=" + kubeconfig}, Args: slices.Concat(command, []string{
		"--enable-snapshots", "--log-level=error", "--pprof-bind-address=" + *pprofAddress,
		"--webhook-bind-address=" + at(webhookPort), "--health-probe-bind-address=" + at(healthPort), "--metrics-bind-address=" + at(metricsPort),
	}, flags)}, output)
	must(tb, err)
	tb.Cleanup(func() {
		started.Kill()
		text, err := os.ReadFile(output.Name())
		must(tb, errors.Join(err, output.Close()))
		if strings.Contains(string(text), "is forbidden: User") || strings.Contains(string(text), "panic") {
			tb.Error("the manager lacked a permission, or panicked")
		}
		if tb.Failed() && len(text) > 0 {
			tb.Logf("the manager's log:\n%.4000s", text)
		}
	})
	await(tb, func() error {
		_, err := get(tb, "http://"+at(healthPort)+"/readyz")
		return err
	})
	return &replica{started, tb, "http://" + at(metricsPort) + "/metrics"}
}

func get(tb testing.TB, url string) (string, error) {
	tb.Helper()
	request, err := http.NewRequestWithContext(tb.Context(), http.MethodGet, url, nil)
	must(tb, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}

// metric sums the series of that name which have the label, such as method="GET".
func (r *replica) metric(name string, label ...string) (sum float64) {
	r.tb.Helper()
	text, err := get(r.tb, r.metricsURL)
	must(r.tb, err)
	for line := range strings.Lines(text) {
		series, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if family, labels, _ := strings.Cut(series, "{"); family == name && strings.Contains(labels, strings.Join(label, ",")) {
			v, err := strconv.ParseFloat(value, 64)
			must(r.tb, err)
			sum += v
		}
	}
	return sum
}

func statOf(tb testing.TB, pid int) procfs.ProcStat {
	tb.Helper()
	p, err := procfs.NewProc(pid)
	must(tb, err)
	stat, err := p.Stat()
	must(tb, err)
	return stat
}

// cpuSeconds depends less on how busy the machine is than latencies do.
func (r *replica) cpuSeconds() float64 { return statOf(r.tb, r.PID()).CPUTime() }

// residentMiB returns all resident memory, and that without the pages of files. Those are mostly the program's own code,
// which the kernel maps in large steps and can drop at any time.
func (r *replica) residentMiB() (all, own float64) {
	r.tb.Helper()
	p, err := procfs.NewProc(r.PID())
	must(r.tb, err)
	status, err := p.NewStatus()
	must(r.tb, err)
	return float64(status.VmRSS) / (1 << 20), float64(status.RssAnon) / (1 << 20)
}

// A cpuMeter adds up the CPU time of the manager, the control plane and the benchmark itself, which plays the pods.
// All three share the machine's cores, so their sum bounds how fast many things at once can be done.
type cpuMeter map[string]float64

func (m cpuMeter) measure(manager *replica, work func()) {
	add := func(sign float64) {
		for name, pids := range map[string][]int{"manager": {manager.PID()}, "control-plane": controlPlanePIDs, "pods": {os.Getpid()}} {
			for _, pid := range pids {
				m[name] += sign * statOf(manager.tb, pid).CPUTime()
			}
		}
	}
	add(-1)
	work()
	add(1)
}

func (m cpuMeter) report(b *testing.B, count int) {
	b.Helper()
	for name, seconds := range m {
		b.ReportMetric(seconds*1000/float64(count), name+"-cpu-ms/each")
	}
}
