// Command loop applies a folder of manifests over and over with Flux's own library, as kustomize-controller does.
// It prints one line for each pass: what it had to change, or "unchanged". It is a module of its own so that
// the library moves none of whyslow's versions.
package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/normalize"
	"github.com/fluxcd/pkg/ssa/utils"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const group = "kustomize.toolkit.fluxcd.io"

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: loop KUBECONFIG DIR")
	}
	config, err := clientcmd.BuildConfigFromFlags("", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	config.QPS = -1
	c, err := client.New(config, client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	manager := ssa.NewResourceManager(c, nil, ssa.Owner{Field: "kustomize-controller", Group: group})
	// It ends with its reader: printing to a closed pipe kills it.
	for range time.Tick(200 * time.Millisecond) {
		changed, err := reconcile(manager, os.Args[2])
		if err != nil {
			changed = "error: " + strings.ReplaceAll(err.Error(), "\n", " ")
		}
		fmt.Println(changed)
	}
}

func reconcile(manager *ssa.ResourceManager, dir string) (string, error) {
	// A test takes this lock to act between two passes.
	folder, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer folder.Close()
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*.yaml")) // The pattern is valid.
	var data []byte
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return "", err
		}
		data = append(append(data, text...), "\n---\n"...)
	}
	objects, err := utils.ReadObjects(bytes.NewReader(data))
	if err != nil {
		return "", err
	}
	if err := normalize.UnstructuredList(objects); err != nil {
		return "", err
	}
	manager.SetOwnerLabels(objects, "apps", "flux-system")
	options := ssa.DefaultApplyOptions()
	options.ExclusionSelector = map[string]string{group + "/reconcile": "disabled"}
	options.Cleanup.FieldManagers = []ssa.FieldManager{
		{Name: "kubectl", OperationType: metav1.ManagedFieldsOperationApply}, {Name: "kubectl", OperationType: metav1.ManagedFieldsOperationUpdate},
	}
	set, err := manager.ApplyAll(context.Background(), objects, options)
	if err != nil {
		return "", err
	}
	var changed []string
	for _, entry := range set.Entries {
		if entry.Action != ssa.UnchangedAction && entry.Action != ssa.SkippedAction {
			changed = append(changed, entry.String())
		}
	}
	if len(changed) == 0 {
		return "unchanged", nil
	}
	return strings.Join(changed, ", "), nil
}
