package action

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/evidence"
	"whyslow.dev/whyslow/internal/vllm/cmdline"
)

// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;patch

var (
	configMapKind = corev1.SchemeGroupVersion.WithKind("ConfigMap")
	// restartMark, on a pod template, makes new pods read an edited ConfigMap.
	restartMark = []string{"spec", "template", "metadata", "annotations", "whyslow.dev/restarted-for"}
)

type reconfigure v1alpha1.Reconfigure

func (a reconfigure) forward(ctx context.Context, p *planner) error {
	l, err := p.readLaunch(ctx)
	if err != nil {
		return err
	}
	var due []v1alpha1.Setting
	for _, s := range a.Settings {
		switch value, known := l.Value(s.Field); {
		case !cmdline.Editable(s.Field):
			return refuse("NotEditable", "%s is not a setting that a Mitigation may change; docs/actions.md lists those", s.Field)
		case !known:
			return refuse("NotEditable", "the present value of %s cannot be read; change it by hand", s.Field)
		case cmdline.SameValue(s.Field, value, s.To):
		case cmdline.SameValue(s.Field, value, s.From):
			due = append(due, s)
		default:
			p.conclude(Stale, "%s is now %s, not %s as when this change was made; investigate again", s.Field, orUnset(value), orUnset(s.From))
			return p.restore(ctx, forRollout)
		}
	}
	if len(due) > 0 {
		p.conclude(NotApplied, "set %s", describe(due))
		return a.apply(ctx, p, l, due)
	}
	if at[string](p.target, restartMark...) != p.id() && a.awaitsRestart(p, l) {
		p.conclude(NotApplied, "restart the pods of %s, so that they read %s", referenceTo(p.target), describe(a.Settings))
		p.change(p.target, p.id(), restartMark...)
		return p.beginRollout(a.InPlace)
	}
	p.conclude(Applied, "%s has %s", referenceTo(p.target), describe(a.Settings))
	return p.followRollout(ctx, a.InPlace)
}

func (a reconfigure) apply(ctx context.Context, p *planner, l *launch, due []v1alpha1.Setting) error {
	editsConfigMap, err := l.write(p, due, cmdline.Edit)
	if err != nil {
		return err
	}
	for _, s := range due {
		holder := p.target
		if name := l.EditAt(strings.TrimPrefix(s.Field, "--")).ConfigMap; editsConfigMap && l.configMaps[name] != nil {
			holder = l.configMaps[name]
		}
		if _, isLimit := engineLimitOf(p.Plan.Record); !isLimit {
			p.remember(v1alpha1.ReplacedField{Object: referenceTo(holder), Path: []string{s.Field}, Purpose: forSetting, Previous: s.From, Written: s.To})
		}
	}
	if editsConfigMap {
		if err := p.requireOwnConfigMaps(ctx); err != nil {
			return err
		}
		p.change(p.target, p.id(), restartMark...)
	}
	return p.beginRollout(a.InPlace)
}

// awaitsRestart reports whether a ConfigMap was changed, by this action or from Git, and pods still run without the change.
func (a reconfigure) awaitsRestart(p *planner, l *launch) bool {
	if p.isGroups() {
		return false
	}
	if slices.ContainsFunc(p.Request.Record.Objects, func(ref v1alpha1.ObjectReference) bool { return ref.Kind == configMapKind.Kind }) {
		// Another action's mark is an earlier one's until this change is complete, and then a later one's.
		return p.Unfinished || at[string](p.target, restartMark...) == ""
	}
	return slices.ContainsFunc(a.Settings, func(s v1alpha1.Setting) bool {
		source := l.EditAt(strings.TrimPrefix(s.Field, "--")).ConfigMap
		return source != "" && slices.ContainsFunc(p.fleet.Replicas, func(r evidence.Replica) bool {
			return r.State != evidence.PodTerminating && slices.Contains(r.Launch.Unresolved, "configMap/"+source)
		})
	})
}

func (a reconfigure) backward(ctx context.Context, p *planner, why UndoReason) error {
	if why != Deleted || p.target == nil {
		return a.revert(ctx, p, why)
	}
	l, err := p.readLaunch(ctx)
	if err != nil {
		return err
	}
	p.keepsChange, p.Message = len(a.reversed(p, l)) > 0, "the settings stay"
	return p.restore(ctx, forRollout)
}

// reversed leads back from each setting that the action wrote, and that still has its value.
func (a reconfigure) reversed(p *planner, l *launch) (settings []v1alpha1.Setting) {
	record := p.Request.Record
	for _, s := range a.Settings {
		// With no record at all, ForSource is turning round what others wrote.
		wrote := len(record.Objects) == 0 || slices.ContainsFunc(record.Fields, func(f v1alpha1.ReplacedField) bool { return slices.Equal(f.Path, []string{s.Field}) })
		switch value, known := l.Value(s.Field); {
		case !wrote || !cmdline.Editable(s.Field) || known && cmdline.SameValue(s.Field, value, s.From):
		case known && cmdline.SameValue(s.Field, value, s.To):
			settings = append(settings, v1alpha1.Setting{Field: s.Field, From: s.To, To: s.From})
		default:
			p.skip(forSetting, "%s was changed by someone else", s.Field)
		}
	}
	return settings
}

func (a reconfigure) revert(ctx context.Context, p *planner, why UndoReason) error {
	if p.target == nil {
		return nil
	}
	l, err := p.readLaunch(ctx)
	if err != nil {
		return err
	}
	due := a.reversed(p, l)
	isMarked := at[string](p.target, restartMark...) == p.id()
	owesRestart := slices.ContainsFunc(p.Request.Record.Fields, func(f v1alpha1.ReplacedField) bool {
		return f.Purpose == forRestart && f.Previous == encode(at[any](p.target, restartMark...))
	})
	switch {
	case len(due) > 0 || isMarked && len(p.Skipped) < len(a.Settings) || owesRestart:
		p.Message = "set " + cmp.Or(describe(due), "the earlier values") + " again"
		editsConfigMap, err := l.write(p, due, cmdline.Restore)
		if err == nil && editsConfigMap && p.undoing && p.Unattended {
			err = p.requireOwnConfigMaps(ctx) // Another workload may have begun to read it. Harm is undone all the same.
		}
		switch {
		case err != nil:
			return err
		case isMarked:
			p.change(p.target, nil, restartMark...)
		case owesRestart || editsConfigMap && !p.Unfinished:
			// A later action has replaced this one's mark. The record tells a pass after a crash that the restart is still due.
			p.replace(p.target, forRestart, p.id()+"-undone", restartMark...)
		}
		return p.beginRollout(a.InPlace)
	case why == Deleted, why == Withdrawn && p.hasSeenTemplate() && !p.hasOldPods():
		return p.restore(ctx, forRollout)
	}
	return p.followRollout(ctx, a.InPlace)
}

func orUnset(value string) string { return cmp.Or(value, "unset") }

func describe(settings []v1alpha1.Setting) string {
	var parts []string
	for _, s := range settings {
		parts = append(parts, fmt.Sprintf("%s to %s", s.Field, orUnset(s.To)))
	}
	return strings.Join(parts, ", ")
}
