// Loads a trace in speedscope, and prints the rows of its table for the first thread, as JSON.
// Usage: node speedscope.mjs FILE.trace.json
import { withPage } from "./browser.mjs";

await withPage(async (page) => {
  await page.goto(`${new URL("node_modules/speedscope/dist/release/index.html", import.meta.url)}`);
  await page.setInputFiles("input[type=file]", process.argv[2]);
  await page.getByText("Sandwich").click();
  await page.getByText("Symbol Name").waitFor();
  const rows = await page.$$eval("tr", (all) =>
    all.map((row) => [...row.cells].map((cell) => cell.textContent.trim())),
  );
  console.log(JSON.stringify(rows));
});
