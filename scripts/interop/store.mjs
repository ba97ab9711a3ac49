// Lists and calls the store's tools with the official client: over stdio, over
// HTTP, and through the guard. Every route must give the same answers.
//
//   node store.mjs OATH_BINARY SCRATCH_FOLDER
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import readline from "node:readline";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [oath, scratch] = process.argv.slice(2);
const token = "interop-token-0123456789";
const source = "(defn double [] [(x Int)] Int (+ x x) (prop twice [(x Int)] (== (double x) (* 2 x))))";

const serve = (store) => ["serve", "--store", path.join(scratch, store)];

function jsonFile(name, value) {
  fs.writeFileSync(path.join(scratch, name), JSON.stringify(value));
  return path.join(scratch, name);
}

async function session(transport) {
  const client = new Client({ name: "interop", version: "1" });
  await client.connect(transport);
  try {
    const call = (name, args) => client.callTool({ name, arguments: args });
    return {
      instructions: client.getInstructions(),
      tools: (await client.listTools()).tools,
      guide: await client.readResource({ uri: (await client.listResources()).resources[0].uri }),
      put: await call("put", { source }),
      get: await call("get", { name: "double" }),
      ls: await call("ls"),
      mutate: await call("mutate", { name: "double" }),
      eval: await call("eval", { expr: "(double 9007199254740993)" }),
      missing: await call("get", { name: "triple" }),
      ping: await client.ping(),
    };
  } finally {
    await client.close();
  }
}

const overStdio = (args) => session(new StdioClientTransport({ command: oath, args }));

async function overHTTP() {
  const tokens = jsonFile("tokens.json", { [token]: { principal: "interop", write: true } });
  const flags = ["--http", "127.0.0.1:0", "--tokens", tokens, "--log-format", "json"];
  const server = spawn(oath, [...serve("http.git"), ...flags], { stdio: ["ignore", "ignore", "pipe"] });
  const ended = once(server, "exit");
  try {
    const [announcement] = await once(readline.createInterface(server.stderr), "line");
    const url = new URL("/mcp", JSON.parse(announcement).url);
    await assert.rejects(session(new StreamableHTTPClientTransport(url)), /needs credentials/);
    return await session(new StreamableHTTPClientTransport(url, { requestInit: { headers: { Authorization: `Bearer ${token}` } } }));
  } finally {
    server.kill();
    assert.deepEqual(await ended, [0, null]);
  }
}

const want = await overStdio(serve("stdio.git"));
assert.match(want.instructions, /guide/);
assert.deepEqual(want.tools.find((tool) => tool.name === "put").inputSchema.required, ["source"]);
assert.equal(want.put.structuredContent.items[0].status, "accepted");
assert.equal(want.get.structuredContent.source, source);
assert.match(want.eval.content[0].text, /^18014398509481986 : Int/);
assert.match(want.missing.content[0].text, /^error: /);
assert.equal(want.missing.isError, true);

// This client takes a missing isError for false.
const plain = (answers) => JSON.parse(JSON.stringify(answers, (key, value) => (key === "isError" && !value ? undefined : value)));
assert.deepEqual(plain(await overHTTP()), plain(want));

const reads = jsonFile("reads.json", { server: "oath", reads: want.tools.map((tool) => tool.name) });
assert.deepEqual(await overStdio(["guard", "run", "--server", "oath", "--reads", reads, "--home", scratch, "--", oath, ...serve("guarded.git")]), want);
console.log(`ok: ${want.tools.length} tools over stdio, HTTP and the guard`);
