package gates

import (
	"context"
	"maps"
)

// A proof is the part of a Memory that some results rest on. It can travel with their commit, so that no machine runs those
// commands again. Its keys name the tree, the commands and the settings, so it says nothing about any others.

// ProveWhole is Prove and then Compare. It also returns the proof of their results.
func (r *Runner) ProveWhole(ctx context.Context, commit string, acceptance []Check) (Results, Memory, error) {
	proof := Memory{}
	r.proof = proof
	defer func() { r.proof = nil }()
	results, err := r.Prove(ctx, commit, acceptance)
	if err == nil {
		results, err = r.Compare(ctx, commit, results)
	}
	return results, proof, err
}

// Recall takes a proof that the bridge has made earlier, here or on another machine.
func (r *Runner) Recall(proof Memory) {
	if r.Memory == nil {
		r.Memory = Memory{}
	}
	maps.Copy(r.Memory, proof)
	if r.Save != nil {
		r.Save()
	}
}
