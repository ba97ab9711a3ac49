// Puts an official server that knows only stdio on the SDK's HTTP transport, for
// one session, and prints its address.
//
//   node --import ./on-http.mjs SERVER [ARGUMENT...]
import { randomUUID } from "node:crypto";
import http from "node:http";

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

const connect = McpServer.prototype.connect;
McpServer.prototype.connect = async function () {
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
  await connect.call(this, transport);
  const listener = http.createServer((request, response) => transport.handleRequest(request, response));
  listener.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${listener.address().port}/mcp`));
};
process.stdin.resume().on("end", () => process.exit(0)); // it ends with the process that started it
