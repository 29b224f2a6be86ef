package main

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/cache"
	clocktesting "k8s.io/utils/clock/testing"
)

func TestAnAbsentKindIsRememberedOnlyForAMoment(t *testing.T) {
	kind := schema.GroupVersionKind{Group: "keda.sh", Version: "v1alpha1", Kind: "ScaledObject"}
	installed, clock := meta.NewDefaultRESTMapper(nil), clocktesting.NewFakeClock(time.Now())
	mapper := &absenceMapper{RESTMapper: installed, absent: cache.NewExpiringWithClock(clock)}
	for range 2 {
		if _, err := mapper.RESTMapping(kind.GroupKind(), kind.Version); !meta.IsNoMatchError(err) {
			t.Fatalf("got %v, want no match", err)
		}
		installed.Add(kind, meta.RESTScopeNamespace)
	}
	clock.Step(absentFor)
	if mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version); err != nil || mapping.GroupVersionKind != kind {
		t.Errorf("got %+v and %v", mapping, err)
	}
}
