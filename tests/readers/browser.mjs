// Opens a file in headless Chromium, and fails on any error in the page or request that leaves it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"];

export async function withPage(use, options = {}) {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], {
    encoding: "utf8",
  }).trim();
  const browser = await chromium.launch({ executablePath, args: quiet });
  try {
    const page = await browser.newPage({ viewport: { width: 1400, height: 800 }, ...options });
    const problems = [];
    page.on("pageerror", (error) => problems.push(error.stack));
    page.on("dialog", (dialog) => problems.push(dialog.message()));
    page.on("console", (line) => line.type() === "error" && problems.push(line.text()));
    await page.route(/^(?!file:|data:|blob:)/, (route) => {
      problems.push(route.request().url());
      return route.abort();
    });
    page.setDefaultTimeout(20000);
    await use(page, problems).catch((error) =>
      assert.fail(`${problems.join("\n")}\n${error.stack}`),
    );
    assert.deepEqual(problems, []);
  } finally {
    await browser.close();
  }
}

export async function openViewer(page, path, state = "") {
  await page.goto("about:blank");
  await page.goto(`${pathToFileURL(path)}#${state}`);
  await page.waitForSelector("html[data-ready]");
}
