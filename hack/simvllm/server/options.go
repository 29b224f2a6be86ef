package server

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"whyslow.dev/whyslow/hack/simvllm/engine"
)

// The modelled device and model: 8B parameters on a 48 GB card.
const (
	gib             = 1 << 30
	deviceBytes     = 45 * gib
	weightBytes     = 15 * gib
	activationBytes = 2 * gib
	kvTokenBytes    = 128 << 10
	// quantizedShare is what quantization leaves of the weights, and so of the time taken to read them.
	quantizedShare = 0.6
)

// Options are a server's settings, from its command line and environment.
type Options struct {
	Engine                      engine.Config
	Address, CertFile, KeyFile  string
	Model, Quantization         string
	Version                     string
	ServedNames, APIKeys        []string
	MaxNewTokens, MaxQueued     int
	Stats                       bool
	Slowdown                    float64
	StartUpDelay, StatsInterval time.Duration
	// ShutdownTimeout is how long open requests may go on after SIGTERM.
	ShutdownTimeout time.Duration

	memoryShare  float64
	kvTokenBytes int
	arguments    arguments
}

// ParseOptions reads a vLLM command line, without the program's name, and the environment. It refuses what vLLM refuses.
func ParseOptions(args []string, getenv func(string) string) (Options, error) {
	given, err := parseArguments(args)
	if err != nil {
		return Options{}, err
	}
	if strings.Contains(getenv("VLLM_PORT"), "://") {
		return Options{}, errors.New("VLLM_PORT appears to be a URI, which a Service named vllm causes")
	}
	r := &reader{given: given, getenv: getenv}
	o := Options{
		Engine: engine.Default(), arguments: given,
		Address:  net.JoinHostPort(cmp.Or(getenv("POD_IP"), "127.0.0.1"), strconv.Itoa(setting(r, "port", 8000, strconv.Atoi))),
		CertFile: r.text("ssl-certfile"), KeyFile: r.text("ssl-keyfile"),
		Model: cmp.Or(r.text("model"), "Qwen/Qwen3-0.6B"), Quantization: r.text("quantization"),
		Version:     cmp.Or(getenv("SIMVLLM_VERSION"), releaseTag.FindString(getenv("CONTAINER_IMAGE")), "0.29.0"),
		ServedNames: given["served-model-name"], APIKeys: given["api-key"],
		MaxNewTokens:    setting(r, "override-generation-config", 0, jsonField("max_new_tokens")),
		MaxQueued:       setting(r, "max-num-queued-reqs", 0, strconv.Atoi),
		Stats:           !setting(r, "disable-log-stats", false, strconv.ParseBool),
		ShutdownTimeout: setting(r, "shutdown-timeout", 0, parseSeconds),
		StatsInterval:   setting(r, "VLLM_LOG_STATS_INTERVAL", 10*time.Second, parseSeconds),
		StartUpDelay:    setting(r, "SIMVLLM_STARTUP_DELAY", 0, time.ParseDuration),
		Slowdown:        setting(r, "SIMVLLM_SLOWDOWN", 1, parsePositive),
	}
	if o.ServedNames == nil {
		o.ServedNames = []string{o.Model}
	}
	if key := getenv("VLLM_API_KEY"); o.APIKeys == nil && key != "" {
		o.APIKeys = []string{key}
	}
	o.readEngine(r)
	if ip := net.ParseIP(cmp.Or(getenv("POD_IP"), "127.0.0.1")); ip == nil || ip.IsUnspecified() {
		return Options{}, errors.New("POD_IP must be the address of one interface: the fault controls are open to anyone who can connect")
	}
	if r.err != nil {
		return Options{}, r.err
	}
	return o, o.Engine.Validate()
}

var releaseTag = regexp.MustCompile(`\d+\.\d+\.\d+$`)

func (o *Options) readEngine(r *reader) {
	c := &o.Engine
	c.MaxSequences = setting(r, "max-num-seqs", c.MaxSequences, strconv.Atoi)
	c.PrefixCaching = setting(r, "enable-prefix-caching", true, strconv.ParseBool)
	c.ChunkedPrefill = setting(r, "enable-chunked-prefill", true, strconv.ParseBool)
	c.Eager = setting(r, "enforce-eager", false, strconv.ParseBool)
	c.DraftTokens = setting(r, "speculative-config", 0, jsonField("num_speculative_tokens"))
	c.Acceptance = setting(r, "SIMVLLM_ACCEPTANCE", c.Acceptance, parseShare)
	c.Cost = setting(r, "SIMVLLM_STEP_COST", c.Cost, parseCost)

	weights := float64(weightBytes)
	if o.Quantization != "" {
		weights *= quantizedShare
		c.Cost.Step = time.Duration(float64(c.Cost.Step) * quantizedShare)
	}
	o.kvTokenBytes = kvTokenBytes
	if strings.HasPrefix(r.text("kv-cache-dtype"), "fp8") {
		o.kvTokenBytes /= 2
		c.Cost.KVToken /= 2
	}
	o.memoryShare = setting(r, "gpu-memory-utilization", 0.92, parseShare)
	kvBytes := setting(r, "kv-cache-memory-bytes", int(o.memoryShare*deviceBytes-weights-activationBytes), parseSize)
	c.KVBlocks = setting(r, "num-gpu-blocks-override", kvBytes/o.kvTokenBytes/engine.BlockSize, strconv.Atoi)

	if length := r.text("max-model-len"); length == "auto" || length == "-1" {
		c.ContextLimit = max(2, min(c.ContextLimit, c.KVBlocks*engine.BlockSize))
	} else {
		c.ContextLimit = setting(r, "max-model-len", c.ContextLimit, parseSize)
	}
	if !c.ChunkedPrefill {
		c.TokenBudget = max(c.TokenBudget, c.ContextLimit)
	}
	c.TokenBudget = setting(r, "max-num-batched-tokens", c.TokenBudget, parseSize)
}

// reader looks up flags, and variables by their upper-case names. It keeps the first error.
type reader struct {
	given  arguments
	getenv func(string) string
	err    error
}

func (r *reader) text(name string) string {
	if name == strings.ToUpper(name) {
		return r.getenv(name)
	}
	return strings.Join(r.given[name], " ")
}

func setting[T any](r *reader, name string, fallback T, parse func(string) (T, error)) T {
	text := r.text(name)
	if text == "" {
		return fallback
	}
	value, err := parse(text)
	if err != nil {
		r.err = cmp.Or(r.err, fmt.Errorf("%s: invalid value %q: %w", name, text, err))
		return fallback
	}
	return value
}

func parsePositive(text string) (float64, error) {
	v, err := strconv.ParseFloat(text, 64)
	if err != nil || !(v > 0 && v <= 1000) {
		return 0, errors.New("want a number above 0, up to 1000")
	}
	return v, nil
}

func parseShare(text string) (float64, error) {
	v, err := strconv.ParseFloat(text, 64)
	if err != nil || !(v >= 0 && v <= 1) {
		return 0, errors.New("want a number from 0 to 1")
	}
	return v, nil
}

func parseSeconds(text string) (time.Duration, error) { return time.ParseDuration(text + "s") }

// parseSize reads 32k as 32000 and 32K as 32768.
func parseSize(text string) (int, error) {
	i := strings.IndexByte("kmgtKMGT", text[len(text)-1])
	if i < 0 {
		return strconv.Atoi(text)
	}
	v, err := strconv.ParseFloat(text[:len(text)-1], 64)
	return int(v * math.Pow([]float64{1000, 1024}[i/4], float64(i%4+1))), err
}

func jsonField(name string) func(string) (int, error) {
	return func(text string) (int, error) {
		var fields map[string]any
		err := json.Unmarshal([]byte(text), &fields)
		v, _ := fields[name].(float64)
		return int(v), err
	}
}

func parseCost(text string) (engine.Cost, error) {
	cost := engine.Default().Cost
	fields := []*time.Duration{&cost.Step, &cost.PrefillToken, &cost.Sequence, &cost.KVToken}
	parts := strings.Split(text, ",")
	if len(parts) != len(fields) {
		return cost, errors.New("want four durations: per step, prefill token, sequence and KV token")
	}
	for i, part := range parts {
		var err error
		if *fields[i], err = time.ParseDuration(part); err != nil || *fields[i] < 0 {
			return cost, fmt.Errorf("%q is not a duration of 0 or more", part)
		}
	}
	return cost, nil
}
