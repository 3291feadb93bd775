import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { test } from "node:test";

const read = (path) => readFileSync(join(import.meta.dirname, "../../console", path), "utf8");

test("the page preloads exactly the modules that main.js needs to start", () => {
  const needed = new Set(["main.js"]);
  for (const module of needed)
    for (const [, path] of read(module).matchAll(/ from "(\.[^"]+)";/g)) needed.add(posix.join(module, "..", path));
  needed.delete("main.js");
  const links = [...read("index.html").matchAll(/rel="modulepreload" href="\/console\/([^"]+)"/g)];
  assert.deepEqual(
    links.map(([, path]) => path),
    [...needed].sort(),
  );
});
