# shellcheck shell=sh
node - <<'END'
const { createHash } = require("crypto");
const { gzip, gunzipSync } = require("zlib");
const { execSync } = require("child_process");
const rows = Array.from({ length: 200000 }, (_, i) => ({ i, text: (i * 7919).toString(36) }));
const text = JSON.stringify(rows.sort((a, b) => (a.text < b.text ? -1 : 1)));
gzip(text, (error, packed) => {
  require("assert").deepStrictEqual(JSON.parse(gunzipSync(packed)), rows);
  console.log(createHash("sha256").update(execSync("cat", { input: text, maxBuffer: 1e9 })).digest("hex"));
});
END
