// Prints the median milliseconds from each action to the frame that shows it, as JSON.
// Usage: node viewer_speed.mjs FILE.html
import { openViewer, withPage } from "./browser.mjs";
import { goTo } from "./viewer_page.mjs";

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
    await time("next match", () => page.keyboard.press("Enter"));
    await page.keyboard.press("Escape");
    await time("step", () => page.keyboard.press("m"));
    await time("undo", () => page.keyboard.press("u"));
    await time("range", () => goTo(page, { range: "1000,4e5" }));
    await time("timeline zoom", () => page.keyboard.press("z"));
  }
});

const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];
console.log(
  JSON.stringify(Object.fromEntries(Object.entries(times).map(([key, ms]) => [key, median(ms)]))),
);
