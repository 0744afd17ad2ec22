// Prints the median milliseconds from each action to the frame that shows it, as JSON.
// Usage: node viewer_speed.mjs FILE.html
import { openViewer, withPage } from "./browser.mjs";

const ROUNDS = 5;
const times = {};

await withPage(async (page) => {
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  async function time(name, action) {
    await page.evaluate(painted);
    const start = performance.now();
    await action();
    await page.evaluate(painted);
    (times[name] ??= []).push(performance.now() - start);
  }
  for (let round = 0; round < ROUNDS; round++) {
    await time("open", () => openViewer(page, process.argv[2]));
    const flame = await page.locator("#flame").boundingBox();
    await time("zoom", () => page.mouse.click(flame.x + 20, flame.y + 19 * 12));
    await time("zoom out", () => page.keyboard.press("Escape"));
    await page.keyboard.press("/");
    await time("search", () => page.keyboard.type("e"));
    await page.fill("#search", "");
    await time("range", () =>
      page.evaluate(() => {
        const changed = new Promise((done) => addEventListener("hashchange", () => done()));
        location.hash = "range=1e9,4e10";
        return changed;
      }),
    );
  }
});

const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];
console.log(
  JSON.stringify(Object.fromEntries(Object.entries(times).map(([key, ms]) => [key, median(ms)]))),
);
