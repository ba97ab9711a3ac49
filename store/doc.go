// Package store is the registry of Oath definitions: it typechecks, tests,
// mutates and proves what is submitted, moves names as the policy allows, and
// records every attempt in a signed git journal.
//
// Reads go through a [View], which is the store at one instant. Writes go through
// a [Session], which knows who is writing. Results are structs, and their JSON is
// what the command line and the MCP tools show. Each operation has a file of its
// name, and they come in four kinds.
//
// # Reading
//
// [View.Get], [View.List], [View.Log], [View.Diff], [View.Explain], [View.Context],
// [View.Find] and [View.Eval] write nothing. All take their references through view.go.
//
// # Submitting
//
// [Session.Put], [Session.Propose], [Session.Implement], [Session.Revert],
// [Session.Import] and [Session.Migrate] differ only in where their candidates come
// from. The pipeline (pipeline.go) analyses those with no lock held. Only the
// decision is made under the journal's lock (batch.go), against the state that it
// will follow, and report.go puts it into words.
//
// # Analysing again
//
// [Session.Verify], [Session.Mutate] and [Session.Prove] find out more about
// stored functions, and journal the verdicts that changed (verdicts.go). They move no name.
//
// # Settling
//
// A put that lacks only proofs is pending. [Store.Work] proves it here and binds or
// blocks it; [Session.NextJob] and [Session.Submit] let another machine do the proving.
//
// # The parts
//
//	ledger               the format, and the one function from a state to the next
//	audit                checks a whole history, without this package
//	foreign              the reference implementation's bundles and stores
//	internal/history     earlier entries, and what a reference resolves to
//	internal/defs        stored definitions, as checked terms and as source
//	internal/analysis    tests, mutants and proofs, as the ledger records them
//	internal/catalog     the index of all names
//	internal/policyfile  policy.json, kept in step with the journal
//	internal/queue       gives each pending entry to one worker
package store
