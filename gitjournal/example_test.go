package gitjournal_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"oath/gitjournal"
)

func Example() {
	dir, err := os.MkdirTemp("", "journal")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	journal, err := gitjournal.Create(dir, gitjournal.Options{Label: "notes"})
	check(err)
	defer func() { check(journal.Close()) }()

	for _, text := range []string{"first draft", "second draft"} {
		_, err := journal.Append(context.Background(), func(tx *gitjournal.Tx) error {
			return tx.Add(gitjournal.Draft{
				Kind: "note", Subject: "Write the " + text, Author: "editor",
				Files: []gitjournal.File{{Path: "notes/today.txt", Data: []byte(text)}},
			})
		})
		check(err)
	}

	tip, err := journal.Tip()
	check(err)
	for snapshot, err := range tip.Range(1, tip.Head().Seq) {
		check(err)
		text, err := snapshot.Read("notes/today.txt")
		check(err)
		fmt.Printf("%d %s: %s\n", snapshot.Head().Seq, snapshot.Head().Author, text)
	}
	// Output:
	// 1 editor: first draft
	// 2 editor: second draft
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
