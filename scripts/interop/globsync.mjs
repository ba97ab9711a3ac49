// Lets the conformance suite load under node 20. It imports fs.globSync, which came with
// node 22, and which its tests of a server never call.
import fs from "node:fs";
import { register } from "node:module";
if (!fs.globSync) {
  const js = (source) => "data:text/javascript," + encodeURIComponent(source);
  const withGlob = js(`export * from "node:fs"; export { default } from "node:fs"; export function globSync() { throw new Error("needs node 22"); }`);
  register(js(`export const resolve = (name, context, next) => next(name === "fs" ? ${JSON.stringify(withGlob)} : name, context);`));
}
