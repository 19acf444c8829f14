// The browser's half of scripts/screenshot.
import { chromium } from "playwright-core";

const [executablePath, link, path] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 1120, height: 960 } });
await page.goto(link);
await page.getByRole("heading", { name: "Needs you" }).waitFor();
await page.screenshot({ path, animations: "disabled" });
await browser.close();
