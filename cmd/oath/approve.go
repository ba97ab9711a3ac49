package main

// The commands with which a person approves or refuses a move.

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"oath/cmd/internal/ops"
	"oath/policy/plaintext"
	"oath/policy/principal"
	"oath/store"
	"oath/store/ledger"
)

func approvalCommands() []*cli.Command {
	return []*cli.Command{{
		Name: "approve", Usage: "read and sign a move that awaits approval", ArgsUsage: "NAME or ENTRY...",
		Description: "It shows the difference and the evidence, and asks before it signs. The name moves with\n" +
			"the last approval that it needs. An update or a rename is approved as a whole." +
			examples("oath ls --awaiting", "oath approve billing/vat --key me.key", "oath approve 42 --key me.key --yes"),
		Flags: connectionFlags(switchFlag("all", "take all that this key may approve"), switchFlag("yes", "sign without asking"),
			switchFlag("dry-run", "only show the moves; this needs no key")),
		Action: func(c *cli.Context) error { return answer(c, ledger.KindApprove, ops.Approve) },
	}, {
		Name: "refuse", Usage: "turn down a move that awaits approval", ArgsUsage: "NAME or ENTRY...",
		Description: "One approver's refusal ends the request. Its author sees the reason." + examples("oath refuse billing/vat --reason 'the rate is 20' --key me.key"),
		Flags:       connectionFlags(&cli.StringFlag{Name: "reason", Usage: "say why in `TEXT`"}),
		Action: func(c *cli.Context) error {
			if strings.TrimSpace(c.String("reason")) == "" {
				return misuse(c, "give --reason")
			}
			return answer(c, ledger.KindRefuse, ops.Refuse)
		},
	}}
}

func answer(c *cli.Context, kind ledger.Kind, op *ops.Op[ops.AnswerInput, *store.Answered]) error {
	least, most := 1, unlimited
	if c.Bool("all") {
		least, most = 0, 0
	}
	refs, err := arguments(c, least, most)
	if err != nil {
		return err
	}
	key, err := signer(c)
	if err != nil || key == nil && !c.Bool("dry-run") {
		return cmp.Or(err, misuse(c, "give --key: only a key can sign an answer"))
	}
	return withBackendAs(c, key, refuse, func(b ops.Backend) error {
		reviews, err := ops.CheckedReview(c.Context, b, refs)
		if err != nil || c.Bool("dry-run") || len(reviews.Items) == 0 {
			return conclude(c, ops.Review, reviews, err)
		}
		var moves []ledger.Move
		for _, review := range reviews.Items {
			own := len(refs) == 0 && !review.Independent(key.Key())
			if review.Rule.Lists(key.Key()) && !own {
				moves = append(moves, review.Move)
			}
		}
		if len(moves) == 0 {
			return fmt.Errorf("the policy does not list key %s among the approvers of these moves, or it is their author", key.Key())
		}
		if kind == ledger.KindApprove {
			if err := confirm(c, ops.Review.Text(reviews), len(moves)); err != nil {
				return err
			}
		}
		in := ops.AnswerInput{Reason: c.String("reason")}
		if in.Answers, err = signMoves(key, kind, moves); err != nil {
			return err
		}
		answered, err := op.Call(c.Context, b, in)
		return conclude(c, op, answered, err)
	})
}

func signMoves(key principal.Signer, kind ledger.Kind, moves []ledger.Move) ([]store.Answer, error) {
	answers := make([]store.Answer, len(moves))
	for i, move := range moves {
		signature, err := key.Sign(move.Statement(kind, key.Key()))
		if err != nil {
			return nil, err
		}
		answers[i] = store.Answer{Name: move.Name, Seq: move.Seq, Signature: signature}
	}
	return answers, nil
}

// confirm shows the review, and returns nil if the person says yes to it.
func confirm(c *cli.Context, review string, moves int) error {
	if c.Bool("json") {
		fmt.Fprint(os.Stderr, review)
	} else if err := show(colour(review)); err != nil {
		return err
	}
	if c.Bool("yes") {
		return nil
	} else if !term.IsTerminal(int(os.Stdin.Fd())) {
		return errors.New("nothing was signed, as there is no terminal to ask on; give the entry's number and --yes")
	}
	fmt.Fprintf(os.Stderr, "Approve %s? [y/N] ", plaintext.Count(moves, "move"))
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // The end of the input is a no.
		typed <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case word := <-typed:
		if word == "y" || word == "yes" {
			return nil
		}
	case <-c.Done():
	}
	return errors.New("nothing was signed")
}
