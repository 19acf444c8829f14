// The browser's half of scripts/screenshot.
import { readFileSync } from "node:fs";
import { chromium } from "playwright-core";

const [executablePath, link, screen, folder] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 1120, height: 960 } });
await page.goto(link);
await page.getByRole("heading", { name: "Needs you" }).waitFor();
await page.screenshot({ path: `${folder}/console.png`, animations: "disabled" });

const terminal = await browser.newPage();
const style =
  "display: inline-block; padding: 20px 24px; font: 13px/1.25 monospace; background: #16181d; color: #e3e6ec";
await terminal.setContent(`<pre style="${style}"></pre>`);
const text = terminal.locator("pre");
await text.evaluate((element, shown) => element.append(shown), readFileSync(screen, "utf8"));
await text.screenshot({ path: `${folder}/do.png` });
await browser.close();
