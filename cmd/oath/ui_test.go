package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"oath/gitjournal"
	"oath/guard/record"
	"oath/testdata/journaltest"
)

// startUI runs oath ui until the test ends, and returns the URL that it prints.
func startUI(t *testing.T, dir string) string {
	ctx, stop := context.WithCancel(t.Context())
	printed, stdout := io.Pipe()
	app, done := newApp(), make(chan error, 1)
	app.Writer = stdout
	go func() {
		err := app.RunContext(ctx, []string{"oath", "ui", dir})
		stdout.CloseWithError(err)
		done <- err
	}()
	t.Cleanup(func() {
		stop()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	line, err := bufio.NewReader(printed).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(line)
}

func fetchPage(t *testing.T, url, host string) (status int, body string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	data, readErr := io.ReadAll(response.Body)
	if err := response.Body.Close(); err != nil || readErr != nil {
		t.Fatal(err, readErr)
	}
	return response.StatusCode, string(data)
}

func TestUIServesAClone(t *testing.T) {
	for label, want := range map[string]string{"oath team store": "No name is bound yet", record.Label: "No call has been held yet"} {
		dir := filepath.Join(t.TempDir(), "journal.git")
		journal, err := gitjournal.Create(dir, gitjournal.Options{Label: label})
		if err != nil {
			t.Fatal(err)
		}
		if err := journal.Close(); err != nil {
			t.Fatal(err)
		}
		url := startUI(t, journaltest.Clone(t, dir))
		checkSecret(t, url)
		for host, allowed := range map[string]bool{
			"": true, "localhost": true, "LOCALHOST:1": true, "[::1]:80": true,
			"oath.example": false, "localhost.example:80": false, "127.0.0.1.example": false, "0.0.0.0": false,
		} {
			status, body := fetchPage(t, url, host)
			if (status == http.StatusOK) != allowed || strings.Contains(body, want) != allowed {
				t.Errorf("%s, as host %q: status %d\n%s", label, host, status, body)
			}
		}
	}
}

var pageLink = regexp.MustCompile(`(?:href|src|action)="([^"#]+)"`)

// checkSecret wants nothing served without the URL's secret, and every link to keep it.
func checkSecret(t *testing.T, url string) {
	secret := path.Base(url)
	root := strings.TrimSuffix(url, "/"+secret+"/")
	for _, page := range []string{"/", "/journal", "/static/style.css", "/" + secret[1:] + "/", "/" + secret + "x/"} {
		if status, body := fetchPage(t, root+page, ""); status != http.StatusForbidden || strings.Contains(body, secret) {
			t.Errorf("%s: status %d\n%s", page, status, body)
		}
	}
	_, body := fetchPage(t, root+"/"+secret, "")
	_, journal := fetchPage(t, url+"journal", "")
	links := pageLink.FindAllStringSubmatch(body+journal, -1)
	for _, link := range links {
		if status, _ := fetchPage(t, root+link[1], ""); status != http.StatusOK {
			t.Errorf("the link %s has status %d", link[1], status)
		}
	}
	if len(links) < 10 {
		t.Errorf("only %d links in\n%s", len(links), body)
	}
}
