// Opens a file in a headless browser, and fails on any error in the page or request that leaves it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";

const quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"];

const located = (name) =>
  execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim();

const launchers = {
  chromium: () => chromium.launch({ executablePath: located("chromium"), args: quiet }),
  // This channel speaks WebDriver BiDi, and so needs no patched Firefox.
  "firefox-esr": () =>
    firefox.launch({ executablePath: located("firefox-esr"), channel: "moz-firefox" }),
};

export async function withPage(use, { browserName = "chromium", ...options } = {}) {
  const browser = await launchers[browserName]();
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
