// Drives the official servers with the official client, directly and through
// the guard, and fails unless every route gives the same answers.
//
//   node guard.mjs OATH_BINARY SCRATCH_FOLDER
//
// Someone must say yes at a window with --home SCRATCH_FOLDER, as
// guard_test.go does. Each route has a record of its
// own, or one route's cancelled call would put the same call of another in doubt.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CreateMessageRequestSchema, ElicitRequestSchema, ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { createServer } from "@modelcontextprotocol/server-everything/dist/server/index.js";

const [oath, scratch] = process.argv.slice(2);

const serverCommand = (name, ...args) => [
  process.execPath,
  fileURLToPath(import.meta.resolve(`@modelcontextprotocol/${name}/dist/index.js`)),
  ...args,
];

// guarded returns the command that guards target, with these tools as reads.
function guarded(server, reads, target) {
  const list = path.join(scratch, `${randomUUID()}.json`);
  fs.writeFileSync(list, JSON.stringify({ server, reads }));
  return [oath, "guard", "run", "--server", server, "--reads", list, "--home", scratch, ...target];
}

// session runs script with a client that answers every request a server can make.
async function session([command, ...args], root, script) {
  const capabilities = { roots: {}, sampling: {}, elicitation: {}, tasks: {} };
  const client = new Client({ name: "interop", version: "1" }, { capabilities });
  client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(root).href, name: "root" }] }));
  client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { name: "typed" } }));
  client.setRequestHandler(CreateMessageRequestSchema, ({ params }) => ({
    model: "echo",
    role: "assistant",
    content: params.messages[0].content,
  }));
  await client.connect(new StdioClientTransport({ command, args, stderr: "ignore" }));
  try {
    const call = (name, args = {}, options = {}) => client.callTool({ name, arguments: args }, undefined, options);
    return { server: client.getServerVersion(), can: client.getServerCapabilities(), ...(await script(client, call)) };
  } finally {
    await client.close();
  }
}

async function until(what, holds) {
  for (const deadline = Date.now() + 60_000; !holds(); await new Promise((wake) => setTimeout(wake, 10))) {
    assert.ok(Date.now() < deadline, `gave up waiting until ${what}`);
  }
}

async function filesystem(route) {
  const root = fs.realpathSync(fs.mkdtempSync(path.join(scratch, "files-")));
  const [file, moved] = [path.join(root, "notes.txt"), path.join(root, "moved.txt")];
  const content = "é, a tab\t and 日本\n".repeat(10_000);
  const answers = await session(await route(serverCommand("server-filesystem", root)), root, async (client, call) => ({
    tools: await client.listTools(),
    write: await call("write_file", { path: file, content }),
    move: await call("move_file", { source: file, destination: moved }),
    list: await call("list_directory", { path: root }),
    read: await call("read_text_file", { path: moved }),
    missing: await call("read_text_file", { path: file }),
  }));
  assert.equal(fs.readFileSync(moved, "utf8"), content);
  assert.equal(answers.missing.isError, true);
  return JSON.parse(JSON.stringify(answers).replaceAll(root, "ROOT"));
}

async function memory(route) {
  const file = path.join(scratch, `${randomUUID()}.jsonl`);
  const entities = ["oath", "日本"].map((name) => ({ name, entityType: "word", observations: ["is short"] }));
  const command = await route(serverCommand("server-memory"), { MEMORY_FILE_PATH: file });
  const answers = await session(command, scratch, async (client, call) => ({
    tools: await client.listTools(),
    create: await call("create_entities", { entities }),
    remove: await call("delete_entities", { entityNames: ["oath"] }),
    graph: await call("read_graph"),
    search: await call("search_nodes", { query: "日" }),
  }));
  assert.deepEqual(answers.graph.structuredContent.entities, entities.slice(1));
  assert.match(fs.readFileSync(file, "utf8"), /日本/);
  return answers;
}

const slow = "trigger-long-running-operation";

// The client drops a notice that it reads together with the result, so they are taken from its transport.
async function progress({ transport }, call) {
  const steps = [];
  const handle = transport.onmessage;
  transport.onmessage = (message, extra) => {
    if (message.method === "notifications/progress") steps.push(message.params.progress);
    handle(message, extra);
  };
  const result = await call(slow, { duration: 0.3, steps: 3 }, { onprogress() {} });
  transport.onmessage = handle;
  assert.deepEqual(steps, [1, 2, 3], JSON.stringify(result));
  return result;
}

async function cancellation(call, heard) {
  const stop = new AbortController();
  const options = { signal: stop.signal, onprogress: () => stop.abort("enough") };
  const answered = (result) => assert.fail(`the call was answered: ${JSON.stringify(result)}`);
  await call(slow, { duration: 60, steps: 300 }, options).then(answered, (error) => assert.match(error.message, /enough/));
  await until("the server hears of the cancellation", () => heard().includes("notifications/cancelled"));
}

async function task(client) {
  const call = { name: "simulate-research-query", arguments: { topic: "guards" } };
  for await (const message of client.experimental.tasks.callToolStream(call, undefined, { task: {} })) {
    assert.ifError(message.error);
    if (message.type === "result") return message.result.content;
  }
  assert.fail("the task had no result");
}

const everything = (command, heard) =>
  session(command, scratch, async (client, call) => {
    const researched = task(client);
    researched.catch(() => {}); // awaited below; until then its failure must not hide an earlier one
    return {
      echo: await call("echo", { message: "héllo" }),
      sum: await call("get-sum", { a: 0.1, b: 2 }),
      image: await call("get-tiny-image"),
      progress: await progress(client, call),
      cancellation: await cancellation(call, heard),
      sampling: await call("trigger-sampling-request", { prompt: "a question" }),
      elicitation: await call("trigger-elicitation-request"),
      roots: await call("get-roots-list"),
      tools: await client.listTools(),
      prompts: await client.listPrompts(),
      prompt: await client.getPrompt({ name: "simple-prompt" }),
      resource: await client.readResource({ uri: (await client.listResources()).resources[0].uri }),
      ping: await client.ping(),
      task: await researched,
    };
  });

function everythingOnStdio(route) {
  const input = path.join(scratch, `${randomUUID()}.input`);
  const command = ["bash", "-c", 'exec "$@" < <(tee "$0")', input, ...serverCommand("server-everything", "stdio")];
  return everything(route(command), () => fs.readFileSync(input, "utf8"));
}

async function everythingOnHTTP(reads) {
  const { server, cleanup } = createServer();
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
  await server.connect(transport);
  let input = "";
  const handle = transport.onmessage;
  transport.onmessage = (message, extra) => {
    input += JSON.stringify(message);
    handle(message, extra);
  };
  const listener = http.createServer((request, response) => transport.handleRequest(request, response)).listen(0, "127.0.0.1");
  await once(listener, "listening");
  try {
    return await everything(guarded("http", reads, ["--url", `http://127.0.0.1:${listener.address().port}/mcp`]), () => input);
  } finally {
    cleanup(transport.sessionId);
    listener.closeAllConnections();
    listener.close();
  }
}

async function compare(server, direct, routes) {
  const [want, ...others] = await Promise.all([direct, ...Object.values(routes)]);
  Object.keys(routes).forEach((route, i) => {
    assert.deepEqual(others[i], want);
    console.log(`ok: ${server}, ${route}`);
  });
}

// A route takes a server's command and variables, and returns the command that a client starts.
const direct = (command, env = {}) => ["env", ...Object.entries(env).map((pair) => pair.join("=")), ...command];
const through = (server, reads) => (command, env) => guarded(server, reads, ["--", ...direct(command, env)]);
const overHTTP = (server, reads) => async ([node, ...args], env) => {
  const child = spawn(node, ["--import", import.meta.resolve("./on-http.mjs"), ...args], { env, stdio: ["pipe", "pipe", "ignore"] });
  const [address] = await Promise.race([once(child.stdout, "data"), once(child, "exit").then(() => assert.fail(`${server} has stopped`))]);
  return guarded(server, reads, ["--url", String(address).trim()]);
};
const all = ["echo", "get-sum", "get-tiny-image", "get-roots-list", slow, "trigger-sampling-request", "trigger-elicitation-request", "simulate-research-query"];

await Promise.all([
  compare("server-filesystem", filesystem(direct), {
    "writes held": filesystem(through("fs", ["list_directory", "read_text_file"])),
    "over HTTP": filesystem(overHTTP("fs-http", ["list_directory", "read_text_file"])),
  }),
  compare("server-memory", memory(direct), {
    "writes held": memory(through("memory", ["read_graph", "search_nodes"])),
    "over HTTP": memory(overHTTP("memory-http", ["read_graph", "search_nodes"])),
  }),
  compare("server-everything", everythingOnStdio(direct), {
    "all passed": everythingOnStdio(through("passed", all)),
    "all held": everythingOnStdio(through("held", [])),
    "over HTTP": everythingOnHTTP(["echo"]),
  }),
]);
process.exit(0); // the server in this process keeps timers for its tasks
