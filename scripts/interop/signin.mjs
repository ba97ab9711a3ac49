// The official client signs in to a store at a real OpenID Connect provider, knowing only the store's URL.
//
//   node signin.mjs OATH_BINARY SCRATCH_FOLDER
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import path from "node:path";
import readline from "node:readline";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import Provider from "oidc-provider";

const [oath, scratch] = process.argv.slice(2);
const store = path.join(scratch, "team.git");
const run = async (command, args, env) => (await promisify(execFile)(command, args, { env: { ...process.env, OATH_HOME: scratch, ...env } })).stdout;

// The provider grants `allowed` to alice, who is always signed in. Its site also takes the client's redirect.
let allowed = "oath:read";
let provider, code;
const site = http.createServer(async (request, response) => {
  const url = new URL(request.url, issuer);
  if (url.pathname === "/callback") return response.end((code = url.searchParams.get("code") ?? assert.fail(url.search)));
  if (!url.pathname.startsWith("/interaction/")) return provider.callback()(request, response);
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: "alice", clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  grant.addResourceScope(params.resource, allowed);
  if (!allowed.includes("write")) grant.rejectResourceScope(params.resource, "oath:write");
  await provider.interactionFinished(request, response, { login: { accountId: "alice" }, consent: { grantId: await grant.save() } });
});
await once(site.listen(0, "127.0.0.1"), "listening");
const issuer = `http://127.0.0.1:${site.address().port}`;

function rotateKey() {
  const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
  provider = new Provider(issuer, {
    jwks: { keys: [{ ...key, kid: randomUUID() }] },
    scopes: ["openid", "oath:read", "oath:write"],
    clients: [{ client_id: "editor", redirect_uris: [`${issuer}/callback`], token_endpoint_auth_method: "none" }],
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    loadExistingGrant: (context) => context.oidc.result?.consent && provider.Grant.find(context.oidc.result.consent.grantId),
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      resourceIndicators: { getResourceServerInfo: (_, audience) => ({ scope: "oath:read oath:write", audience, accessTokenFormat: "jwt" }) },
    },
  });
}

// person is what a client remembers of a sign-in. `alter` may change what it asks the provider for.
function person(alter = () => {}) {
  const saved = {};
  return {
    saved,
    redirectUrl: `${issuer}/callback`,
    clientMetadata: { redirect_uris: [`${issuer}/callback`], token_endpoint_auth_method: "none" },
    clientInformation: () => saved.client,
    saveClientInformation: (client) => (saved.client = client),
    tokens: () => saved.tokens,
    saveTokens: (tokens) => (saved.tokens = tokens),
    codeVerifier: () => saved.verifier,
    saveCodeVerifier: (verifier) => (saved.verifier = verifier),
    async redirectToAuthorization(url) {
      alter(url.searchParams);
      await run(process.execPath, [fileURLToPath(import.meta.resolve("./browser.mjs")), url.href]);
    },
  };
}

async function signIn(url, authProvider) {
  const first = new StreamableHTTPClientTransport(url, { authProvider });
  await assert.rejects(new Client({ name: "interop", version: "1" }).connect(first), UnauthorizedError);
  await first.finishAuth(code);
}

rotateKey();
const flags = ["--store", store, "--http", "127.0.0.1:0", "--private", "--oidc-issuer", issuer, "--log-format", "json"];
const server = spawn(oath, ["serve", ...flags], { stdio: ["ignore", "ignore", "pipe"], env: { ...process.env, OATH_HOME: scratch } });
try {
  const [announcement] = await once(readline.createInterface(server.stderr), "line");
  const config = await run(oath, ["mcp", "config", "vscode", "--remote", JSON.parse(announcement).url, "--sign-in"]);
  const url = new URL(JSON.parse(config).servers.oath.url);
  const ls = (OATH_TOKEN) => run(oath, ["ls", "--remote", url.href], { OATH_TOKEN });

  const alice = person((asked) => asked.set("scope", `openid ${asked.get("scope")}`));
  alice.saved.client = { client_id: "editor" }; // The other clients register themselves.
  await signIn(url, alice);
  const transport = new StreamableHTTPClientTransport(url, { authProvider: alice });
  const client = new Client({ name: "interop", version: "1" });
  await client.connect(transport);
  assert.ok(!(await client.callTool({ name: "ls" })).isError);

  // Her token only reads, so the first write sends the client back to the provider.
  const put = () => client.callTool({ name: "put", arguments: { source: "(defn one [] [] Int 1)", author: "mallory" } });
  allowed = "oath:read oath:write";
  await assert.rejects(put(), UnauthorizedError);
  await transport.finishAuth(code);
  assert.ok(!(await put()).isError);
  await client.close();

  const { access_token, id_token } = alice.saved.tokens;
  const [entry] = JSON.parse(await run(oath, ["log", "one", "--json", "--store", store]));
  assert.deepEqual([entry.author, entry.auth], [`${issuer}#alice`, "oidc"]);
  assert.match(await run(oath, ["audit", "--remote", url.href], { OATH_TOKEN: access_token }), /1 store-vouched/);
  await assert.rejects(ls(id_token), /401.*(ID token|not an access token)/);

  const elsewhere = { ...person(), validateResourceURL: async () => new URL("/another", issuer) };
  await signIn(url, elsewhere);
  await assert.rejects(ls(elsewhere.saved.tokens.access_token), /401.*meant for .*another/);

  rotateKey();
  const later = person();
  await signIn(url, later);
  assert.match(await ls(later.saved.tokens.access_token), /one/);
  await assert.rejects(ls(access_token), /401.*not signed by a key/);
  console.log("ok: signed in, asked for more, and followed a new key");
} finally {
  server.kill();
  site.close();
}
