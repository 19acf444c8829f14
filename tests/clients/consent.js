// The owner's part of OAuth, in a real browser. Needs CHROMIUM and PASSWORD.
import { chromium } from "playwright-core";

// Signs in, chooses the identity and allows. Gives the address at which the browser ends, and what the consent page said.
export async function consent(link, identity) {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
  try {
    const page = await browser.newPage();
    await page.goto(link);
    await page.getByLabel("password").fill(process.env.PASSWORD);
    await page.getByRole("button", { name: "Sign in" }).click();
    await page.getByLabel("It will be").selectOption(identity);
    const said = await page.locator("body").innerText();
    await page.getByRole("button", { name: "Allow" }).click();
    await page.waitForURL((url) => url.pathname === "/callback");
    return { end: new URL(page.url()), said };
  } finally {
    await browser.close();
  }
}
