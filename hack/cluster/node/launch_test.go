package node

import (
	"strings"
	"testing"
)

func TestRewrite(t *testing.T) {
	l := launch{root: "/R", ip: "127.9.9.9", mountPaths: []string{"/etc/conf", "/data"}}
	for value, want := range map[string]string{
		":8080":                      "127.9.9.9:8080",
		"--listen=0.0.0.0:80":        "--listen=127.9.9.9:80",
		"--listen=[::]:80":           "--listen=127.9.9.9:80",
		"--file=/etc/conf/a.yaml":    "--file=/R/etc/conf/a.yaml",
		`cat /data "/data/x" >/data`: `cat /R/data "/R/data/x" >/R/data`,
		"/data:/etc/conf":            "/R/data:/R/etc/conf",
		"--url=http://host:80":       "--url=http://host:80",
		"http://host/data":           "http://host/data",
		"/etc/config /database /etc": "/etc/config /database /etc",
	} {
		if got := l.rewrite(value); got != want {
			t.Errorf("rewrite(%q) = %q, want %q", value, got, want)
		}
	}
}

func TestExpand(t *testing.T) {
	if got, want := expand("$(A)-$(B)-$$(A)-$A-$(A", map[string]string{"A": "1"}), "1-$(B)-$(A)-$A-$(A"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzRewriteOnlyAddsTheRoot(f *testing.F) {
	f.Add(`sh -c "cat /data/a,/data;/database"`)
	l := launch{root: "/\x00", mountPaths: []string{"/data"}}
	f.Fuzz(func(t *testing.T, value string) {
		if strings.Contains(value, "\x00") || wildcardAddress.MatchString(value) {
			return
		}
		if got := l.rewrite(value); strings.ReplaceAll(got, l.root+"/data", "/data") != value {
			t.Errorf("rewrite(%q) = %q", value, got)
		}
	})
}
