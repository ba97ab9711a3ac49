// Package store keeps Oath definitions. It typechecks, tests, mutates and proves what is submitted,
// moves names as the policy allows, and records every attempt in a signed git journal.
//
// Call [Open] or [Create] to get a [Store]. To read, call [Store.View]: a [View] is the store at one
// instant. To write, call [Store.As] with a [Caller]: a [Session] is one request by that caller.
// Results are structs, and their JSON is what the command line and the MCP tools show.
//
// To call stored functions from a service, use package verified, which audits the store first.
//
// # Reading
//
// [View.Get], [View.List], [View.Log], [View.Diff], [View.Explain], [View.Context], [View.Find],
// [View.Eval], [View.Export] and [View.Build] write nothing. Where they take a reference, it is a name,
// NAME@REVISION, a hash or the start of one.
//
// # Submitting
//
// [Session.Put] submits source, and returns a [Report] on each definition. A definition that is rejected
// or blocked is not an error: look at the report's Status. [Session.PutFolder], [Session.Propose],
// [Session.Implement], [Session.Update], [Session.Rename], [Session.Revert], [Session.Import] and
// [Session.Migrate] differ from Put only in where the definitions come from.
//
// All of them analyse the definitions with no lock held (pipeline.go). They take the journal's lock only
// to apply the policy and commit (batch.go), so a slow test does not delay other writers.
//
// # Analysing again
//
// [Session.Verify], [Session.Mutate] and [Session.Prove] find out more about stored functions, and
// journal the verdicts that changed. They move no name.
//
// # Pending and awaiting moves
//
// A put that lacks only proofs is pending. Package worker proves such puts, and binds or blocks each.
// A move that lacks only approvals is awaiting: see [View.Review] and [Session.Approve].
//
// docs/architecture.md lists the packages that this one is built from, and docs/glossary.md defines its words.
package store
