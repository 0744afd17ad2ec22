// Opens the monitor in a browser. For each line of stdin it prints what the page shows then, as JSON.
// A line such as "600 dark shot.png" first sets the width and the theme, and takes a screenshot.
// Usage: node monitor.mjs BROWSER URL
import { createInterface } from "node:readline";
import { withPage } from "./browser.mjs";

const [browserName, url] = process.argv.slice(2);

function look() {
  const rows = (table) => [...table.rows].map((row) => [...row.cells].map((c) => c.innerText));
  const boxes = [document.documentElement, ...document.querySelectorAll("td, th")];
  return {
    url: location.href,
    text: document.body.innerText,
    tables: [...document.querySelectorAll("table")].map(rows),
    overflows: boxes.some((box) => box.scrollWidth > box.clientWidth),
    background: getComputedStyle(document.body).backgroundColor,
  };
}

await withPage(
  async (page, problems) => {
    await page.route(`${url}*`, (route) => route.continue());
    await page.goto(url);
    for await (const line of createInterface({ input: process.stdin })) {
      const [width, colorScheme, path] = line.split(" ");
      if (width) {
        await page.setViewportSize({ width: Number(width), height: 800 });
        await page.emulateMedia({ colorScheme });
      }
      if (path) await page.screenshot({ path });
      console.log(JSON.stringify({ ...(await page.evaluate(look)), problems: problems.splice(0) }));
    }
    await page.close();
    problems.length = 0;
  },
  { browserName },
);
