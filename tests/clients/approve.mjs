// Answers a pairing request in Chromium, as a person would, and prints what each page said.
//
// It reads {browser, url, code, tries: [{token, button}], screenshot?}.
import { json } from "node:stream/consumers";

import { chromium } from "playwright-core";

const { browser: executablePath, url, code, tries, screenshot } = await json(process.stdin);
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
try {
  // The hub's authority is the test's own.
  const page = await browser.newPage({ ignoreHTTPSErrors: true });
  const said = [];
  const complaints = [];
  page.on("console", (message) => complaints.push(message.text()));
  const press = async (name) => {
    const loaded = page.waitForEvent("load");
    await page.getByRole("button", { name }).click();
    await loaded;
    said.push(await page.getByRole("main").innerText());
  };
  await page.goto(url);
  await page.getByLabel("Code").fill(code);
  await press("Continue");
  if (screenshot) await page.screenshot({ path: screenshot });
  for (const { token, button } of tries) {
    await page.getByLabel("Your owner's token").fill(token);
    await press(button);
  }
  console.log(JSON.stringify({ said, complaints, url: page.url() }));
} finally {
  await browser.close();
}
