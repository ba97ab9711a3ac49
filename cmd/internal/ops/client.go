package ops

import (
	"context"
	"crypto/sha256"
	"fmt"

	"oath/gitjournal"
	"oath/policy"
	"oath/policy/plaintext"
	"oath/store"
	"oath/store/lang/core"
	"oath/store/ledger"
	"oath/store/worker"
)

// The operations that serve programs: signing clients and workers.

// jsonText renders a result whose text is its JSON.
func jsonText[T any](result T) string {
	encoded, err := Encode(result)
	if err != nil {
		return "error: " + err.Error()
	}
	return string(encoded) + "\n"
}

// HeadInput names a name.
type HeadInput struct {
	Name string `json:"name"`
	Hash string `json:"hash,omitempty"`
}

// Head says where a name stands.
var Head = &Op[HeadInput, store.Head]{
	Info: Info{Name: "head", Unlisted: true, Description: "For clients that sign: a name's present hash and revision, which the next envelope must state as its parent."},
	run: reading(func(_ context.Context, v *store.View, in HeadInput) (_ store.Head, err error) {
		var submitted core.Hash
		if in.Hash != "" {
			if submitted, err = core.ParseHash(in.Hash); err != nil {
				return store.Head{}, err
			}
		}
		return v.Head(in.Name, submitted)
	}),
	text: jsonText[store.Head],
}

// ObjectInput names an object.
type ObjectInput struct {
	Hash string `json:"hash"`
}

// RawObject is canonical bytes, and the JSON of their syntax.Naming.
type RawObject struct {
	Hash core.Hash `json:"hash"`
	Def  []byte    `json:"def_b64"`
	Meta []byte    `json:"meta_b64"`
}

// Object returns canonical bytes.
var Object = &Op[ObjectInput, RawObject]{
	Info: Info{Name: "object", Unlisted: true, Description: "For clients that sign: an object's canonical bytes and its names, in base64."},
	run: reading(func(_ context.Context, v *store.View, in ObjectInput) (RawObject, error) {
		def, naming, err := v.Object(in.Hash)
		if err != nil {
			return RawObject{}, err
		}
		meta, err := Encode(naming)
		return RawObject{sha256.Sum256(def), def, meta}, err
	}),
	text: jsonText[RawObject],
}

// LookupInput is the words of some source.
type LookupInput struct {
	Names []string `json:"names"`
}

// Lookup gives a client what it needs to elaborate source by itself.
var Lookup = &Op[LookupInput, *store.Meanings]{
	Info: Info{Name: "lookup", Unlisted: true, Description: "What some words mean here, with the objects that they lead to."},
	run: reading(func(_ context.Context, v *store.View, in LookupInput) (*store.Meanings, error) {
		return v.Meanings(in.Names)
	}),
	text: func(found *store.Meanings) string { return plaintext.Count(len(found.Meanings), "name") + "\n" },
}

// Identity says which store this is.
type Identity struct {
	gitjournal.Checkpoint
	// Signers are the lines of an allowed_signers file for git verify-commit.
	Signers string `json:"signers"`
}

// About identifies the store.
var About = &Op[NoInput, Identity]{
	Info: Info{Name: "about", Unlisted: true, Description: "The store's id, its last entry and its keys."},
	run: func(_ context.Context, env *Env, _ NoInput) (Identity, error) {
		view, err := env.Store.View()
		if err != nil || env.Store.Journal() == nil { // A dry run may have no store yet.
			return Identity{}, err
		}
		signers, err := env.Store.Journal().Signers()
		return Identity{view.Checkpoint(), signers}, err
	},
	text: func(id Identity) string { return id.Signers },
}

// RevokeInput names a delegated token.
type RevokeInput struct {
	ID string `json:"id"`
}

// Revocation is the entry that ended a token.
type Revocation struct {
	ID  string `json:"id"`
	Seq uint64 `json:"seq"`
}

// Revoke ends a delegated token.
var Revoke = &Op[RevokeInput, Revocation]{
	Info: Info{Name: "revoke", Effect: Writes, Unlisted: true, Description: "Revoke a delegated token. The request must be signed by its issuer."},
	run: func(ctx context.Context, env *Env, in RevokeInput) (Revocation, error) {
		seq, err := env.session().Revoke(ctx, in.ID)
		if err != nil {
			return Revocation{}, err
		}
		return Revocation{in.ID, seq}, nil
	},
	text: func(r Revocation) string { return fmt.Sprintf("✓ revoked %s in entry %d\n", r.ID, r.Seq) },
}

// PolicyInput is a policy to try, or none for the store's own.
type PolicyInput struct {
	Policy *string `json:"policy,omitzero"`
	File   string  `json:"file,omitempty"`
}

// CheckPolicy weighs the bound names under a policy.
var CheckPolicy = &Op[PolicyInput, *store.PolicyReport]{
	Info: Info{Name: "policy_check", Slow: true, Unlisted: true, Description: "List the names whose holders break a policy."},
	run: reading(func(ctx context.Context, v *store.View, in PolicyInput) (_ *store.PolicyReport, err error) {
		var candidate *policy.Policy
		if in.Policy != nil {
			if candidate, err = policy.Parse(in.File, []byte(*in.Policy)); err != nil {
				return nil, err
			}
		}
		return v.CheckPolicy(ctx, candidate)
	}),
	text: policyText,
	exit: func(report *store.PolicyReport) Exit {
		if len(report.Violations) > 0 {
			return Failed
		}
		return Done
	},
}

// JobInput asks for work.
type JobInput struct {
	After   uint64 `json:"after,omitzero"`
	Timeout string `json:"timeout,omitempty"`
}

// Assignment has a job, unless there is none to do.
type Assignment struct {
	Job *worker.Job `json:"job,omitzero"`
}

// NextJob hands a pending entry to a worker.
var NextJob = &Op[JobInput, Assignment]{
	Info: Info{Name: "next_job", Effect: Writes, Unlisted: true, Description: "Take a pending entry to prove."},
	run: func(_ context.Context, env *Env, in JobInput) (Assignment, error) {
		timeout, err := Duration(in.Timeout, store.DefaultTimeout)
		if err != nil {
			return Assignment{}, err
		}
		job, err := worker.NextJob(env.Store, env.Caller, in.After, timeout)
		return Assignment{job}, err
	},
	text: func(a Assignment) string {
		if a.Job == nil {
			return "nothing to prove\n"
		}
		return fmt.Sprintf("prove %s, entry %d\n", a.Job.Name, a.Job.Seq)
	},
}

// EvidenceInput is what a worker found.
type EvidenceInput struct {
	Seq      uint64            `json:"seq"`
	Evidence []ledger.Evidence `json:"evidence"`
}

// SubmitEvidence takes a worker's proofs and counterexamples.
var SubmitEvidence = submitting(Info{Name: "submit_evidence", Unlisted: true, Description: "Hand in proofs for a pending entry. They are replayed first."},
	nil, func(ctx context.Context, env *Env, in EvidenceInput) (Reports, error) {
		report, err := worker.Submit(ctx, env.Store, env.Caller, in.Seq, in.Evidence, env.RoleOf)
		if err != nil {
			return Reports{}, err
		}
		return env.reports(report), nil
	})
