//go:build unix

package interop

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// genericScenarios apply to any server. The others need tools, prompts or resources that
// the suite names, or capabilities that oath does not declare.
var genericScenarios = []string{"server-initialize", "server-session-lifecycle", "server-stateless", "server-sse-multiple-streams",
	"ping", "logging-set-level", "completion-complete", "tools-list", "resources-list", "prompts-list", "sep-2164-resource-not-found",
	"dns-rebinding-protection", "caching", "http-header-validation"}

func TestTheOfficialConformanceSuite(t *testing.T) {
	const suite = "@modelcontextprotocol/conformance"
	oath, results := prepare(t, suite), t.TempDir()
	server := exec.CommandContext(t.Context(), oath, "serve", "--store", filepath.Join(t.TempDir(), "store.git"),
		"--http", "127.0.0.1:0", "--public-reads", "--log-format", "json")
	log, err := server.StderrPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // The end of the test has killed it.
	var started struct{ URL string }
	for lines := bufio.NewScanner(log); started.URL == "" && lines.Scan(); {
		_ = json.Unmarshal(lines.Bytes(), &started) // Other lines may come first.
	}

	// One run of everything is quicker than a run for each scenario, but its exit code says nothing.
	out, _ := exec.CommandContext(t.Context(), "node", "--import", "./globsync.mjs", filepath.Join("node_modules", suite, "dist", "index.js"),
		"server", "--url", started.URL+"/mcp", "--suite", "all", "--output-dir", results).CombinedOutput()
	for _, scenario := range genericScenarios {
		files, _ := filepath.Glob(filepath.Join(results, "server-"+scenario+"-2*", "checks.json"))
		if len(files) != 1 {
			t.Fatalf("%s did not run:\n%.2000s", scenario, out)
		}
		var checks []struct{ ID, Status, ErrorMessage string }
		data, err := os.ReadFile(files[0])
		if err != nil || json.Unmarshal(data, &checks) != nil {
			t.Fatalf("%s: %v: %s", scenario, err, data)
		}
		passed := 0
		for _, check := range checks {
			needsTestTool := strings.HasPrefix(check.ErrorMessage, "Not testable: server does not list the diagnostic tool")
			if check.Status == "SUCCESS" {
				passed++
			} else if (check.Status == "FAILURE" || check.Status == "WARNING") && !needsTestTool {
				t.Errorf("%s: %s: %s", scenario, check.ID, check.ErrorMessage)
			}
		}
		if passed == 0 {
			t.Errorf("%s checked nothing", scenario)
		}
	}
}
