package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/report"
)

// output holds the flags that say how to print an investigation.
type output struct {
	format   string
	verbose  bool
	exitCode bool
}

type printer func(io.Writer, *v1alpha1.LatencyInvestigation, report.Options) error

var printers = map[string]printer{
	"text": report.Text,
	"json": func(w io.Writer, inv *v1alpha1.LatencyInvestigation, _ report.Options) error {
		return printJSON(w, inv)
	},
	"yaml": func(w io.Writer, inv *v1alpha1.LatencyInvestigation, _ report.Options) error {
		return printYAML(w, inv)
	},
}

func formats() []string { return slices.Sorted(maps.Keys(printers)) }

func (o *output) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&o.format, "output", "o", "text", "output format: "+strings.Join(formats(), ", "))
	cmd.Flags().BoolVarP(&o.verbose, "verbose", "v", false, "also print every signal, query and ruled-out cause, and the configuration")
	cmd.Flags().BoolVar(&o.exitCode, "exit-code", false, "exit with status 1 if the verdict is Degraded")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats(), cobra.ShellCompDirectiveNoFileComp))
}

func (o *output) validate() error {
	if printers[o.format] == nil {
		return fmt.Errorf("unknown output format %q; use one of %s", o.format, strings.Join(formats(), ", "))
	}
	return nil
}

func (o *output) print(w io.Writer, inv *v1alpha1.LatencyInvestigation) error {
	if err := printers[o.format](w, inv, report.Options{Verbose: o.verbose}); err != nil {
		return err
	}
	if o.exitCode && inv.Status.Verdict == v1alpha1.VerdictDegraded {
		return errNegative
	}
	return nil
}

func printJSON(w io.Writer, object any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(object)
}

func printYAML(w io.Writer, object any) error {
	data, err := yaml.Marshal(object)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}
