package main

import (
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// absentFor is how late a newly installed kind may be noticed.
const absentFor = 2 * time.Second

// absenceMapper remembers for a moment which kinds the cluster lacks. The mapper below it fetches all of discovery,
// under one lock, for each question about such a kind, and every read of a workload asks about KEDA's and the gateways'.
type absenceMapper struct {
	meta.RESTMapper
	absent *cache.Expiring
	asking singleflight.Group
}

func newMapper(config *rest.Config, client *http.Client) (meta.RESTMapper, error) {
	mapper, err := apiutil.NewDynamicRESTMapper(config, client)
	return &absenceMapper{RESTMapper: mapper, absent: cache.NewExpiring()}, err
}

func (m *absenceMapper) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	key := fmt.Sprint(kind, versions)
	found, err, _ := m.asking.Do(key, func() (any, error) {
		if known, ok := m.absent.Get(key); ok {
			err, _ := known.(error)
			return nil, err
		}
		mapping, err := m.RESTMapper.RESTMapping(kind, versions...)
		if meta.IsNoMatchError(err) {
			m.absent.Set(key, err, absentFor)
		}
		return mapping, err
	})
	mapping, _ := found.(*meta.RESTMapping)
	return mapping, err
}
