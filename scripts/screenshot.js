// The browser's half of scripts/screenshot.
import { chromium } from "playwright-core";

const [executablePath, baseURL, password, destination] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ baseURL, viewport: { width: 1040, height: 900 } });

/** @param {string} name @returns {Promise<void>} */
async function photograph(name) {
  for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
    for (const width of [390, 1280]) {
      await page.setViewportSize({ width, height: 800 });
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: `${destination}/${name}-${width}-${colorScheme}.png`, fullPage: true });
    }
  }
}

const isForReadme = destination.endsWith(".png");
await page.goto("/");
if (!isForReadme) await photograph("sign-in");
await page.getByLabel("password").fill(password);
await page.getByRole("button", { name: "Sign in" }).click();
await page.getByRole("heading", { name: "Needs you" }).waitFor();

if (isForReadme) {
  await page.screenshot({ path: destination });
} else {
  const pages = [
    ["needs", "/"],
    ["board", "/tasks"],
    ["task", "/tasks", "Fix the login test"],
    ["new-task", "/tasks/new"],
    ["topics", "/topics"],
    ["topic", "/topics", "What ships"],
    ["roles", "/roles"],
    ["role", "/roles/engineering"],
    ["agents", "/agents"],
    ["search", "/search?q=login"],
    ["audit", "/audit"],
  ];
  for (const [name, path, link] of pages) {
    await page.goto(path);
    if (link) await page.goto((await page.getByRole("link", { name: link }).getAttribute("href")) ?? path);
    await photograph(name);
  }
}
await browser.close();
