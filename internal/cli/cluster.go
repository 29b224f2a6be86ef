package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// The rate of requests to the API server, which is kubectl's.
const (
	apiRate  = 50
	apiBurst = 300
)

// clusterFlags are kubectl's flags for choosing a cluster and a namespace.
type clusterFlags struct {
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
}

func (c *clusterFlags) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&c.kubeconfig, "kubeconfig", "", "the kubeconfig file to use")
	cmd.Flags().StringVar(&c.overrides.CurrentContext, "context", "", "the kubeconfig context to use")
	cmd.Flags().StringVarP(&c.overrides.Context.Namespace, "namespace", "n", "", "the namespace; by default, the context's")
}

func (c *clusterFlags) load() (config *rest.Config, namespace string, err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &c.overrides)
	if config, err = loader.ClientConfig(); clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("no cluster is configured; set KUBECONFIG or --kubeconfig")
	} else if err != nil {
		return nil, "", fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.QPS, config.Burst, config.WarningHandlerWithContext = apiRate, apiBurst, rest.NoWarnings{}
	namespace, _, err = loader.Namespace()
	return config, namespace, err
}
