package controlplane

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	certFile   = "apiserver.crt"
	keyFile    = "apiserver.key"
	signerFile = "service-account.key"
	tokenFile  = "tokens.csv"

	admin             = "admin"
	controllerManager = "system:kube-controller-manager"
	scheduler         = "system:kube-scheduler"
)

// writeCredentials makes the keys of a new cluster, and a kubeconfig for each of its own users.
func (c *ControlPlane) writeCredentials(serverURL string) error {
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return err
	}
	parsed, err := cert.ParseCertsPEM(chain)
	if err != nil {
		return err
	}
	signer, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}

	var tokens []byte
	for _, user := range []string{admin, controllerManager, scheduler} {
		token := rand.Text()
		tokens = fmt.Appendf(tokens, "%s,%s,%[2]s,system:masters\n", token, user)
		config := Kubeconfig(serverURL, chain, &clientcmdapi.AuthInfo{Token: token}, "default")
		if err := clientcmd.WriteToFile(config, c.kubeconfigOf(user)); err != nil {
			return err
		}
	}
	c.Certificate, c.Kubeconfig = parsed[0].Raw, c.kubeconfigOf(admin)
	if c.Config, err = clientcmd.BuildConfigFromFlags("", c.Kubeconfig); err != nil {
		return err
	}
	c.Config.QPS = -1
	return errors.Join(
		os.WriteFile(c.path(certFile), chain, 0o600),
		os.WriteFile(c.path(keyFile), key, 0o600),
		os.WriteFile(c.path(signerFile), signer, 0o600),
		os.WriteFile(c.path(tokenFile), tokens, 0o600),
	)
}

func (c *ControlPlane) kubeconfigOf(user string) string {
	return c.path(strings.TrimPrefix(user, "system:") + ".kubeconfig")
}

// Kubeconfig describes one user of one API server, whose certificate authority is ca.
func Kubeconfig(serverURL string, ca []byte, user *clientcmdapi.AuthInfo, namespace string) clientcmdapi.Config {
	const name = "whyslow-local"
	return clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: serverURL, CertificateAuthorityData: ca}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	}
}
