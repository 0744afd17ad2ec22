// Uses pages as a person would.
// Usage: node viewer.mjs BROWSER SPROF SCENARIO:NAME...   where NAME.html was made of NAME.spr
import { openViewer, withPage } from "./browser.mjs";
import * as keys from "./viewer_keys.mjs";
import { reportOf } from "./viewer_page.mjs";
import * as timeline from "./viewer_timeline.mjs";
import * as views from "./viewer_views.mjs";

const [browserName, sprof, ...runs] = process.argv.slice(2);
const scenarios = { ...views, ...keys, ...timeline };

await withPage(
  async (page) => {
    for (const [scenario, name] of runs.map((run) => run.split(":"))) {
      const open = (state) => openViewer(page, `${name}.html`, state);
      await open();
      await scenarios[scenario](page, {
        open,
        report: (...options) => reportOf(sprof, `${name}.spr`, ...options),
      });
    }
  },
  { browserName },
);
