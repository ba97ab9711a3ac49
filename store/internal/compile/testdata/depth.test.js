import assert from "node:assert/strict";
import * as depth from "./index.js";

const n = Number(process.env.SIZE), size = BigInt(n);
const xs = new Array(n).fill(1n);
assert.deepEqual(depth.mapped(xs), new Array(n).fill(2n));
for (const f of [depth.counted, depth.backwards, depth.folded, depth.branching, depth.continued]) assert.equal(f(xs), size);
assert.equal(depth.largest(xs), 1n);
assert.throws(() => depth.failsDeep(xs), new depth.OathError("division by zero"));

const text = "abcdefghié".repeat(n);
assert.equal(depth.textLength(text), 10n * size);
assert.equal(depth.checksum(text), (1142n * size) % 1000n);
assert.ok(depth.copied(text) === text + "!");
assert.equal(depth.size(depth.leaning(size)), size);
assert.ok(depth.sameTrees(size));

const yes = { tag: "Yes" };
assert.equal(depth.greet({ name: "y" }, yes, () => 120n), "xy");
assert.throws(() => depth.greet({ name: "\ud800" }, yes, () => 120n), depth.OathError);
assert.throws(() => depth.greet({ name: "a\udc00" }, yes, () => 120n), depth.OathError);
assert.throws(() => depth.greet({ name: "" }, yes, () => 0xd800n), depth.OathError);
assert.throws(() => depth.greet({}, yes, () => 120n), /argument who\.name: expected a string, got undefined/);
assert.throws(() => depth.greet({ name: "" }, { tag: "Maybe" }, () => 120n), /argument a: expected a value of Answer/);
assert.throws(() => depth.counted([1n, 1]), /argument xs\[1\]: expected a bigint, got number/);
assert.throws(() => depth.greet({ name: "" }, yes, () => 1), /a value passed through a function: expected a bigint/);
const order = { answer: yes, lines: [{ "unit-price": new depth.Rat(1n) }, { unitPrice: new depth.Rat(1n) }] };
assert.throws(() => depth.reviewed(order), /argument order\.lines\[1\]\.unit-price: expected a Rat, got undefined/);
let bad = { tag: "Node", f0: { tag: "Leaf" }, f1: 0, f2: [{ tag: "Leaf" }, null] };
assert.throws(() => depth.size(bad), /argument t\.f2\[1\]: expected a value of Tree/);
for (let i = 0; i < 100; i++) bad = { ...bad, f0: bad, f2: [] };
assert.throws(() => depth.size(bad), /argument t(\.f0){9}\.\.(\.f0){8}\.f2\[1\]: /);
const loop = { tag: "Node", f0: { tag: "Leaf" }, f1: 0, f2: [] };
loop.f2.push(loop);
assert.throws(() => depth.size(loop), /holds itself/);
assert.throws(() => depth.halfOfPrevious(0n), /a call breaks a precondition of half$/);
