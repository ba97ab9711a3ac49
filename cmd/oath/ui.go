package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/urfave/cli/v2"

	"oath/cmd/internal/api"
	"oath/cmd/internal/web"
)

func uiCommand() *cli.Command {
	return &cli.Command{
		Name: "ui", Usage: "browse a store, a clone or a guard's record in a web browser", ArgsUsage: "[DIR]",
		Description: "Prints a URL, and serves read-only pages there until Ctrl-C. Only this machine can\n" +
			"reach them, by the secret in that URL. oath serve --http has the same pages for a team." +
			examples("oath ui", "oath ui clone --addr 127.0.0.1:8080", "oath ui ~/.oath/guard/db/journal.git"),
		Flags: []cli.Flag{storeFlag(), &cli.StringFlag{Name: "addr", Value: "127.0.0.1:0",
			Usage: "listen on the loopback address `HOST:PORT`; port 0 takes a free one"}},
		Before: takes(0, 1), Action: browse,
	}
}

func browse(c *cli.Context) error {
	addr := c.String("addr")
	if !api.IsLoopback(addr) {
		return misuse(c, "--addr %.80q is not a loopback address such as 127.0.0.1:8080; to serve other machines, use oath serve --http", addr)
	}
	pages, opened, err := web.Open(c.Context, cmp.Or(c.Args().First(), storeDir(c)), slog.Default())
	if err != nil {
		return cmp.Or(nameRecords(c.Args().First()), err)
	}
	return errors.Join(servePages(c, addr, pages), opened.Close())
}

// nameRecords returns an error that names the records in a guard's home or in
// one server's folder, or nil if dir is neither.
func nameRecords(dir string) error {
	var commands string
	for _, pattern := range []string{"journal.git", "*/journal.git"} {
		found, _ := fs.Glob(os.DirFS(dir), pattern) // It fails only for a bad pattern.
		for _, record := range found {
			commands += "\n  oath ui " + filepath.Join(dir, record)
		}
	}
	if commands == "" {
		return nil
	}
	return fmt.Errorf("%s is a folder of the guard's. Name one record in it:%s", dir, commands)
}

func servePages(c *cli.Context, addr string, pages http.Handler) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	secret := rand.Text() // It keeps out the other users of this machine.
	if _, err := fmt.Fprintf(c.App.Writer, "http://%s/%s/\n", listener.Addr(), secret); err != nil {
		return errors.Join(err, listener.Close())
	}
	front := &http.Server{
		Handler: loopbackOnly(web.UnderSecret(secret, pages)), ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute,
		BaseContext: func(net.Listener) context.Context { return c.Context },
	}
	failed := make(chan error, 1)
	go func() { failed <- front.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-c.Done():
		return front.Shutdown(context.WithoutCancel(c.Context))
	}
}

// loopbackOnly keeps out a web site whose own name has been pointed at this machine.
func loopbackOnly(pages http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !api.IsLoopback(r.Host) {
			http.Error(w, "oath ui answers only to localhost and loopback addresses", http.StatusForbidden)
			return
		}
		pages.ServeHTTP(w, r)
	})
}
