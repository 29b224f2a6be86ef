package action

import (
	"context"
	"fmt"
	"slices"

	"whyslow.dev/whyslow/api/v1alpha1"
	"whyslow.dev/whyslow/internal/mitigation/gitops"
)

// owner is what would revert a write. Pods are in no source.
func (w Write) owner() gitops.Owner {
	if w.Before == nil || w.Before.GroupVersionKind() == podKind {
		return gitops.Owner{}
	}
	return gitops.OwnerOf(w.Before.GroupVersionKind().GroupKind(), w.Before)
}

// ownedDrafts names the owner in each draft that has one, and returns those.
func (p *planner) ownedDrafts() []*Write {
	var owned []*Write
	for _, w := range p.drafts {
		if w.Owner = w.owner().String(); w.Owner != "" {
			owned = append(owned, w)
		}
	}
	return owned
}

// respectOwners leaves the whole change to its owners, or pauses them first, as the request says.
func (p *planner) respectOwners(ctx context.Context) error {
	owned := p.ownedDrafts()
	switch {
	case len(owned) == 0, p.GitOps == v1alpha1.GitOpsDirect:
		return nil
	case p.GitOps != v1alpha1.GitOpsPause:
		p.await(owned[0])
		return nil
	}
	actions := len(p.drafts)
	for _, w := range owned {
		switches, err := w.owner().Pause(ctx, p.reader, w.Before)
		if err != nil {
			return err
		}
		for _, s := range switches {
			p.replace(s.Object, forPause, s.Value, s.Path...)
		}
	}
	p.drafts = slices.Concat(p.drafts[actions:], p.drafts[:actions])
	return nil
}

func (p *planner) await(w *Write) {
	p.ManagedByGitOps = true
	p.Message = fmt.Sprintf("%s owns %s, so the change belongs there: %s", w.Owner, w.Object, p.Message)
}

// respectOwnersInUndo lets an undo write an owned object only where the action did, and the owner has not taken over since.
// Otherwise the way back from harm is published, and any other undo does nothing, so that it blocks no deletion.
func (p *planner) respectOwnersInUndo(ctx context.Context, why UndoReason) error {
	paused, err := p.stillReplaced(ctx, forPause)
	if err != nil {
		return err
	}
	_, isInGit := p.Mitigation.GetAnnotations()[v1alpha1.InGitAnnotation]
	for _, w := range p.ownedDrafts() {
		wasResumed := p.GitOps == v1alpha1.GitOpsPause && w.owner().Tool != gitops.Helm && len(paused) == 0
		if p.wrote(w.Object) && w.Object.Name != p.id() && !wasResumed && !isInGit {
			continue
		}
		if p.keepsChange = true; why == Harmful {
			p.await(w)
		} else {
			p.drafts, p.Restarts, p.InEffect = nil, nil, true
			p.Message = fmt.Sprintf("%s owns %s, so the change stays until it is taken back there", w.Owner, w.Object)
			if p.Action.RateLimit != nil && p.Unattended {
				p.Postponed = p.Message // Diagnoses name a limit only while its Mitigation lasts.
			}
		}
		break
	}
	return nil
}

// resume ends a pause once all else is done, and either the change was taken back or Git holds it.
func (p *planner) resume(ctx context.Context, takenBack bool) error {
	paused, err := p.stillReplaced(ctx, forPause)
	if err != nil || len(paused) == 0 {
		return err
	}
	_, isInGit := p.Mitigation.GetAnnotations()[v1alpha1.InGitAnnotation]
	held := paused[0].object
	p.Paused = fmt.Sprintf("the sync of %s is paused; commit the change, then resume with: kubectl annotate mitigation %s -n %s %s=true",
		referenceTo(held), p.Mitigation.GetName(), p.namespace(), v1alpha1.InGitAnnotation)
	isDone := len(p.drafts) == 0 && (p.InEffect || p.State == Stale)
	if isDone && (takenBack || isInGit || gitops.HoldsChange(held, p.Request.Record.Objects)) {
		return p.restore(ctx, forPause)
	}
	return nil
}
