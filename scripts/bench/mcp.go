package main

// The clients here are as thin as can be, since they share the cores with the server.

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"sync/atomic"
	"time"
)

type arguments map[string]any

// server is a running `serve`.
type server struct {
	cmd      *exec.Cmd
	url      string // if it serves HTTP
	exchange func(request []byte) ([]byte, error)
	lastID   atomic.Int64
}

func (s *server) request(method string, params any) (json.RawMessage, error) {
	request, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": s.lastID.Add(1), "method": method, "params": params})
	if err != nil {
		return nil, err
	}
	body, err := s.exchange(request)
	if err != nil {
		return nil, err
	}
	var reply struct{ Result json.RawMessage }
	if err := json.Unmarshal(body, &reply); err != nil || reply.Result == nil {
		return nil, fmt.Errorf("%s: %.300s", method, body)
	}
	return reply.Result, nil
}

func (s *server) call(tool string, args arguments) error {
	result, err := s.request("tools/call", map[string]any{"name": tool, "arguments": args})
	if err == nil && (bytes.Contains(result, []byte(`"isError":true`)) || bytes.Contains(result, []byte("REJECTED"))) {
		err = fmt.Errorf("%s: %.300s", tool, result)
	}
	return err
}

func (s *server) stop() {
	_ = s.cmd.Process.Signal(os.Interrupt) // If it has died, a call has failed and says so.
	_ = s.cmd.Wait()                       // the reference dies of the signal
}

func startStdio(cmd *exec.Cmd) *server {
	s := &server{cmd: cmd}
	in, replies := must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))
	check(cmd.Start())
	s.exchange = func(request []byte) ([]byte, error) {
		if _, err := in.Write(append(request, '\n')); err != nil {
			return nil, err
		}
		return replies.ReadBytes('\n')
	}
	_, err := s.request("initialize", arguments{"protocolVersion": "2025-06-18", "capabilities": arguments{},
		"clientInfo": arguments{"name": "bench", "version": "1"}})
	if err == nil {
		_, err = io.WriteString(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n")
	}
	if err != nil {
		s.stop()
	}
	check(err)
	return s
}

const token = "a-token-for-the-benchmark"

func (p *peer) serveHTTP() *server {
	tokens := p.write("tokens.json", `{"`+token+`": {"principal": "bench", "write": true}}`)
	probe := must(net.Listen("tcp", "127.0.0.1:0"))
	address := probe.Addr().String()
	s := &server{cmd: p.command("serve", "--http", address, "--tokens", tokens), url: "http://" + address}
	check(probe.Close())
	check(s.cmd.Start())
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: manyClients}, Timeout: 5 * time.Minute}
	s.exchange = func(request []byte) ([]byte, error) {
		post, err := http.NewRequest(http.MethodPost, s.url+"/mcp", bytes.NewReader(request))
		if err != nil {
			return nil, err
		}
		post.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
		response, err := client.Do(post)
		if err != nil {
			return nil, err
		}
		body, err := io.ReadAll(response.Body)
		return body, errors.Join(err, response.Body.Close())
	}
	for try := 0; ; try++ {
		_, err := s.request("tools/list", arguments{})
		if err == nil {
			return s
		} else if try == 500 {
			s.stop()
			check(err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// peakMemory returns the server's greatest resident size in MB, where the system says.
func (s *server) peakMemory() string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid))
	_, rest, _ := bytes.Cut(status, []byte("VmHWM:"))
	var kilobytes float64
	if _, err := fmt.Sscan(string(rest), &kilobytes); err != nil {
		return "unknown"
	}
	return figure(kilobytes / 1000)
}
