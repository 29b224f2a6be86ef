package podpolicy

// +kubebuilder:rbac:groups=networking.k8s.io,resources=networkpolicies,verbs=list
// +kubebuilder:rbac:groups=policy.networking.k8s.io,resources=adminnetworkpolicies;baselineadminnetworkpolicies;clusternetworkpolicies,verbs=list
// +kubebuilder:rbac:groups=cilium.io,resources=ciliumnetworkpolicies;ciliumclusterwidenetworkpolicies,verbs=list
// +kubebuilder:rbac:groups=crd.projectcalico.org;projectcalico.org,resources=networkpolicies;globalnetworkpolicies,verbs=list
// +kubebuilder:rbac:groups=crd.antrea.io,resources=networkpolicies;clusternetworkpolicies;groups;clustergroups,verbs=list
// +kubebuilder:rbac:groups=networking.gke.io,resources=fqdnnetworkpolicies,verbs=list
// +kubebuilder:rbac:groups=networking.k8s.aws,resources=applicationnetworkpolicies;clusternetworkpolicies,verbs=list
// +kubebuilder:rbac:groups=vpcresources.k8s.aws,resources=securitygrouppolicies,verbs=list
// +kubebuilder:rbac:groups=security.istio.io,resources=authorizationpolicies;peerauthentications;requestauthentications,verbs=list
// +kubebuilder:rbac:groups=policy.linkerd.io,resources=servers,verbs=list

// kind is a kind of policy that picks pods by their labels.
type kind struct {
	name        string
	apiVersions []string
	dialect
	// anyNamespace is for Istio, whose root namespace reaches every pod, and can have any name.
	anyNamespace bool
}

// dialect says how the paths of a policy's selectors end, and how to read one.
// A selector of namespaces or service accounts beside it is taken to match.
type dialect struct {
	fields []string
	read   func(field any, namespace string) (selector, error)
}

// A rule's peers count only in the dialects that can deny them.
var (
	subject         = dialect{[]string{".spec.podSelector"}, readLabelSelector}
	subjectAndPeers = dialect{[]string{".podSelector"}, readLabelSelector}
	istio           = dialect{[]string{".spec.selector"}, readLabelSelector}
	cilium          = dialect{[]string{".endpointSelector", "Deny.fromEndpoints", "Deny.toEndpoints"}, readCiliumSelector}
	calico          = dialect{[]string{".spec.selector", ".source.selector", ".destination.selector", ".notSelector"}, readCalicoSelector}
)

var (
	// Calico's own API server, which serves the second, lists only the tiers that a role names.
	calicoAPI = []string{"crd.projectcalico.org/v1", "projectcalico.org/v3"}
	antreaAPI = []string{"crd.antrea.io/v1beta1"}
	istioAPI  = []string{"security.istio.io/v1", "security.istio.io/v1beta1"}
)

var kinds = []kind{
	{name: "NetworkPolicy", apiVersions: []string{"networking.k8s.io/v1"}, dialect: subject},
	{name: "AdminNetworkPolicy", apiVersions: []string{"policy.networking.k8s.io/v1alpha1"}, dialect: subjectAndPeers},
	{name: "BaselineAdminNetworkPolicy", apiVersions: []string{"policy.networking.k8s.io/v1alpha1"}, dialect: subjectAndPeers},
	{name: "ClusterNetworkPolicy", apiVersions: []string{"policy.networking.k8s.io/v1alpha2"}, dialect: subjectAndPeers},
	{name: "CiliumNetworkPolicy", apiVersions: []string{"cilium.io/v2"}, dialect: cilium},
	{name: "CiliumClusterwideNetworkPolicy", apiVersions: []string{"cilium.io/v2"}, dialect: cilium},
	{name: "NetworkPolicy", apiVersions: calicoAPI, dialect: calico},
	{name: "GlobalNetworkPolicy", apiVersions: calicoAPI, dialect: calico},
	{name: "NetworkPolicy", apiVersions: antreaAPI, dialect: subjectAndPeers},
	{name: "ClusterNetworkPolicy", apiVersions: antreaAPI, dialect: subjectAndPeers},
	{name: "Group", apiVersions: antreaAPI, dialect: subject},
	{name: "ClusterGroup", apiVersions: antreaAPI, dialect: subject},
	{name: "FQDNNetworkPolicy", apiVersions: []string{"networking.gke.io/v1alpha1"}, dialect: subject},
	{name: "ApplicationNetworkPolicy", apiVersions: []string{"networking.k8s.aws/v1alpha1"}, dialect: subject},
	{name: "ClusterNetworkPolicy", apiVersions: []string{"networking.k8s.aws/v1alpha1"}, dialect: subjectAndPeers},
	{name: "SecurityGroupPolicy", apiVersions: []string{"vpcresources.k8s.aws/v1beta1"}, dialect: subject},
	{name: "AuthorizationPolicy", apiVersions: istioAPI, dialect: istio, anyNamespace: true},
	{name: "RequestAuthentication", apiVersions: istioAPI, dialect: istio, anyNamespace: true},
	// In the root namespace, one with a selector is ignored.
	{name: "PeerAuthentication", apiVersions: istioAPI, dialect: istio},
	{name: "Server", apiVersions: []string{"policy.linkerd.io/v1beta3", "policy.linkerd.io/v1beta1"}, dialect: subject},
}
