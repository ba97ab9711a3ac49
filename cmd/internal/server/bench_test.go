package server

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// BenchmarkHTTP times calls at 2,000 names, with the clients in the same process.
func BenchmarkHTTP(b *testing.B) {
	s := start(b)
	var source strings.Builder
	for i := range 2000 {
		source.WriteString(adder(fmt.Sprint("seed", i), i))
	}
	s.put(bearer(writeToken), source.String()).succeeds()

	var serial atomic.Int64
	put := func() string {
		n := int(serial.Add(1))
		return toolCall(n, "put", args{"source": adder(fmt.Sprint("f", n), 2000+n)})
	}
	get := toolCall(1, "get", args{"name": "seed7"})
	viaSDK := strings.Replace(get, `"params":{`, `"params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",`+
		`"io.modelcontextprotocol/clientInfo":{"name":"bench","version":"1"},"io.modelcontextprotocol/clientCapabilities":{}},`, 1)
	sdkHeaders := both(both(bearer(writeToken), header("Mcp-Protocol-Version", "2026-07-28")), both(header("Mcp-Method", "tools/call"), header("Mcp-Name", "get")))
	for _, load := range []struct {
		name    string
		clients int
		as      credential
		body    func() string
	}{
		{"get/token", 1, bearer(writeToken), func() string { return get }},
		{"get/signed", 1, signedBy(keyOf("a")), func() string { return get }},
		{"get/sdk", 1, sdkHeaders, func() string { return viaSDK }},
		{"put/token", 1, bearer(writeToken), put},
		{"put/signed", 1, signedBy(keyOf("a")), put},
		{"put/token", 16, bearer(writeToken), put},
		{"put/signed", 16, signedBy(keyOf("a")), put},
	} {
		b.Run(fmt.Sprintf("%s/clients=%d", load.name, load.clients), func(b *testing.B) {
			var sent atomic.Int64
			var clients sync.WaitGroup
			for range load.clients {
				clients.Go(func() {
					for sent.Add(1) <= int64(b.N) {
						s.post(load.as, load.body()).has(200, "structuredContent")
					}
				})
			}
			clients.Wait()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
		})
	}
}
