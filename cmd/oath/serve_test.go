package main

// Real servers for the scripts and for the tests of faults.

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	maps.Copy(scriptCommands, map[string]func(*testscript.TestScript, bool, []string){
		"serve": serveInScript, "halt": haltInScript, "eventually": eventuallyInScript, "http-get": httpGetInScript, "certificate": certificateInScript,
	})
}

// waitFor polls for something that must happen, however busy the machine is.
func waitFor(holds func() bool) bool {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}

// serverProcess is a running oath serve --http.
type serverProcess struct {
	url     string
	process *os.Process
	wait    func() error
}

var announcedURL = regexp.MustCompile(`https?://127\.0\.0\.1:\d+`)

// launchServer starts a server on a free port. It runs in the folder of its log file.
func launchServer(log string, env []string, args ...string) (_ *serverProcess, err error) {
	stderr, err := os.Create(log)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, stderr.Close()) }()
	cmd := exec.Command("oath", append([]string{"serve", "--http", "127.0.0.1:0"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = filepath.Dir(log), env, stderr
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	server := &serverProcess{process: cmd.Process, wait: sync.OnceValue(cmd.Wait)}
	var said []byte
	waitFor(func() bool {
		said, err = os.ReadFile(log)
		_, announcement, _ := strings.Cut(string(said), "serving")
		server.url = announcedURL.FindString(announcement)
		return err != nil || server.url != "" || strings.Contains(string(said), "error: ")
	})
	if server.url == "" {
		return nil, errors.Join(fmt.Errorf("the server did not start: %s", said), err, server.stop(syscall.SIGKILL))
	}
	return server, nil
}

// stop returns how the server ended. It may be called again.
func (s *serverProcess) stop(signal os.Signal) error {
	if err := s.process.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	return s.wait()
}

// scriptServers has each running server of a script by its URL.
var scriptServers sync.Map

// serveInScript starts a server that logs to NAME.log, and sets $NAME to its
// URL and $NAME_HOST to its address: serve NAME FLAGS...
func serveInScript(ts *testscript.TestScript, _ bool, args []string) {
	var env []string
	for _, name := range []string{"PATH", "HOME", "OATH_HOME", "OATH_AUTHORIZED_KEYS", "OATH_Z3", "GIT_CONFIG_NOSYSTEM", "GORACE", "GOCOVERDIR"} {
		env = append(env, name+"="+ts.Getenv(name))
	}
	server, err := launchServer(ts.MkAbs(args[0]+".log"), env, args[1:]...)
	ts.Check(err)
	scriptServers.Store(server.url, server)
	ts.Defer(func() {
		if err := server.stop(syscall.SIGTERM); err != nil {
			ts.Fatalf("server %s: %v\n%s", args[0], err, ts.ReadFile(args[0]+".log"))
		}
	})
	_, host, _ := strings.Cut(server.url, "://")
	ts.Setenv(args[0], server.url)
	ts.Setenv(args[0]+"_HOST", host)
}

// haltInScript asks a server to stop, and waits for a clean end: halt NAME
func haltInScript(ts *testscript.TestScript, _ bool, args []string) {
	server, running := scriptServers.LoadAndDelete(ts.Getenv(args[0]))
	if !running {
		ts.Fatalf("no server %s", args[0])
	}
	ts.Check(server.(*serverProcess).stop(syscall.SIGTERM))
}

// eventuallyInScript runs a program until it succeeds: eventually PROGRAM ARGS...
func eventuallyInScript(ts *testscript.TestScript, _ bool, args []string) {
	if !waitFor(func() bool { return ts.Exec(args[0], args[1:]...) == nil }) {
		ts.Fatalf("it never succeeded")
	}
}

// httpGetInScript waits for a status, and prints the body: http-get STATUS URL
func httpGetInScript(ts *testscript.TestScript, _ bool, args []string) {
	var body []byte
	answered := waitFor(func() bool {
		response, err := http.Get(args[1])
		ts.Check(err)
		body, err = io.ReadAll(response.Body)
		ts.Check(errors.Join(err, response.Body.Close()))
		return strings.HasPrefix(response.Status, args[0])
	})
	if _, err := ts.Stdout().Write(body); err != nil || !answered {
		ts.Fatalf("no status %s (%v)", args[0], err)
	}
}

// certificateInScript writes cert.pem and cert.key, self-signed for 127.0.0.1.
func certificateInScript(ts *testscript.TestScript, _ bool, _ []string) {
	public, private, err := ed25519.GenerateKey(nil)
	ts.Check(err)
	template := &x509.Certificate{NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true}
	template.Subject.CommonName = "oath test"
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	ts.Check(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs("cert.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	ts.Check(os.WriteFile(ts.MkAbs("cert.key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
}
