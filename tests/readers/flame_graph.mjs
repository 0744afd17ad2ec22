// Opens flame graphs in light and in dark. Every text must fit its box, and stand out from it.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { withPage } from "./browser.mjs";

// As WCAG 2 defines these.
const LEAST_CONTRAST = 4.5;

function luminance(color) {
  const [red, green, blue] = color.match(/\d+/g).map((part) => {
    const value = part / 255;
    return value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4;
  });
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

function describeTexts(texts) {
  return texts.map((text) => {
    const box = text.parentNode.querySelector("rect");
    return {
      content: text.textContent,
      overhang: text.getBoundingClientRect().right - box.getBoundingClientRect().right,
      colors: [text, box].map((element) => getComputedStyle(element).fill),
    };
  });
}

await withPage(async (page) => {
  for (const path of process.argv.slice(2)) {
    await page.goto(pathToFileURL(path).href);
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      const texts = await page.locator("text").evaluateAll(describeTexts);
      assert.ok(texts.length > 10);
      for (const { content, overhang, colors } of texts) {
        const [ink, paper] = colors.map((color) => luminance(color) + 0.05);
        const contrast = colorScheme === "dark" ? ink / paper : paper / ink;
        assert.ok(contrast >= LEAST_CONTRAST, `${content}: ${colors} in ${colorScheme}`);
        assert.ok(overhang <= 0, `${content} is ${overhang} pixels too wide`);
      }
    }
  }
});
