package workload

import (
	"fmt"
	"strings"
	"testing"
)

func TestConfigMapsPastTheLimitAreReported(t *testing.T) {
	for _, count := range []int{maxConfigMaps, maxConfigMaps + 1} {
		r := &reader{Workload: &Workload{}, Reader: &Objects{}}
		fetch := r.configMaps(t.Context())
		for i := range count {
			fetch(fmt.Sprint("map", i))
		}
		if told := strings.Contains(fmt.Sprint(r.limits), "more than 64 ConfigMaps"); told != (count > maxConfigMaps) {
			t.Errorf("%d ConfigMaps: %v", count, r.limits)
		}
	}
}
