import assert from "node:assert/strict";
import { Script } from "node:vm";
import { bundleViewer } from "../../../core/viewer/bundle.ts";
import { ROOT } from "../../support/armlock.ts";

Deno.test("the bundle is a classic script that can be inlined, with the libraries' licences and no local path", async () => {
  const { script, style } = await bundleViewer();
  assert.doesNotThrow(() => new Script(script));
  assert.match(script, /^\/\*! three\n[^*]*three\.js authors[^*]*\*\/\n\/\*! uplot\n[^*]*Leon Sorokin[^*]*\*\//);
  assert.match(style, /\.uplot\b.*\.viewport\b/s);
  for (const text of [script, style]) {
    assert.doesNotMatch(text, /<\/script|<\/style|<!--|\r/i);
    assert.ok(!text.includes(ROOT));
  }
});
