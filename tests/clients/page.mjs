// Drives Chromium for a test: a step on each line of input, and its result on a line of output.
//
// A step is [name, ...arguments]. Things are found by role and label, as a person would find them.
import { createInterface } from "node:readline";

import axe from "axe-core";
import { chromium } from "playwright-core";

const browser = await chromium.launch({ executablePath: process.argv[2], args: ["--disable-gpu", "--disable-quic"] });
const [complaints, requests] = [[], []];
let page;
/** Lets go the calls that are being held back. */
let release;

const steps = {
  /** In a profile of its own. */
  async open(url) {
    await page?.context().close();
    // A hub's authority is the test's own.
    page = await browser.newPage({ ignoreHTTPSErrors: true, viewport: { width: 1280, height: 800 } });
    page.setDefaultTimeout(45_000);
    page.on("pageerror", (error) => complaints.push(String(error)));
    page.on("dialog", (dialog) => (complaints.push(`a dialog: ${dialog.message()}`), dialog.dismiss()));
    page.on("console", (it) => it.text().includes("Content Security") && complaints.push(it.text()));
    page.on("request", (request) => requests.push(request.url()));
    await page.goto(url);
  },
  goto: (url) => page.goto(url).then(() => {}),
  reload: () => page.reload().then(() => {}),
  see: (text) => page.waitForFunction((it) => document.body.innerText.includes(it), text, { polling: 20 }).then(() => {}),
  lose: (text) => page.waitForFunction((it) => !document.body.innerText.includes(it), text, { polling: 20 }).then(() => {}),
  title: (text) => page.waitForFunction((it) => document.title === it, text, { polling: 20 }).then(() => {}),
  text: () => page.locator("body").innerText(),
  click: (role, name) => page.getByRole(role, { name }).first().click(),
  /** The second click comes as soon as the hub has answered the first, at the same spot, whatever is there by then. */
  async clickTwice(name, isDouble) {
    const button = page.getByRole("button", { name, disabled: false }).first();
    // The page ignores a click just after a button has moved under a resting pointer, so aim anew.
    await page.mouse.move(0, 0);
    await button.hover();
    const click = (clickCount) => page.mouse.down({ clickCount }).then(() => page.mouse.up({ clickCount }));
    await click(1);
    if (!isDouble) await page.locator(".toast").waitFor();
    await click(isDouble ? 2 : 1);
  },
  confirm: (name) => page.getByRole("dialog").getByRole("button", { name }).click(),
  back: () => page.goBack().then(() => {}),
  /** Keeps the page's calls of an operation from the hub, until `release`. */
  async holdBack(operation) {
    const released = new Promise((resolve) => (release = resolve));
    await page.route(`**/${operation}`, (route) => released.then(() => route.continue()).catch(() => {}));
  },
  release: () => release(),
  /** The hub gets the next call of an operation, and the page does not get its answer. */
  loseAnswer: (operation) => page.route(`**/${operation}`, (route) => route.fetch().then(() => route.abort()), { times: 1 }).then(() => {}),
  /** Waits until the page has shown an answer to a call that it makes from now on. */
  async reloaded(operation) {
    for (let calls = 0; calls < 2; calls++) await page.waitForRequest(`**/${operation}`);
  },
  typeIn: (label, text) => page.getByLabel(label, { exact: true }).pressSequentially(text),
  fill: (label, text) => page.getByLabel(label, { exact: true }).fill(text),
  choose: (name, option) => page.getByRole("combobox", { name }).selectOption(option),
  press: (key) => page.keyboard.press(key),
  type: (text) => page.keyboard.type(text),
  /** Presses Tab until what has this label or text has the focus. */
  async tabTo(name) {
    for (let presses = 0; presses < 60; presses++) {
      await page.keyboard.press("Tab");
      const focused = await page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);
      if (focused === name) return;
    }
    throw new Error(`Tab does not reach ${name}`);
  },
  evaluate: (source) => page.evaluate(source),
  cookies: () => page.context().cookies(),
  async look(width, colorScheme) {
    await page.setViewportSize({ width, height: 800 });
    await page.emulateMedia({ colorScheme });
  },
  /** What axe finds serious or critical, and whether the page is too wide for its window. */
  async audit() {
    await page.locator("main:not([aria-busy=true])").waitFor();
    await page.evaluate(axe.source);
    const { violations } = await page.evaluate("axe.run()");
    const found = violations.filter((it) => ["serious", "critical"].includes(it.impact));
    const isWide = await page.evaluate("document.documentElement.scrollWidth > innerWidth");
    return [...found.map((it) => `${it.id}: ${it.nodes.map((node) => node.html).join(" ")}`), ...(isWide ? ["too wide"] : [])];
  },
  screenshot: (path) => page.screenshot({ path, fullPage: true }).then(() => {}),
  complaints: () => complaints,
  requests: () => requests,
};

try {
  for await (const line of createInterface({ input: process.stdin })) {
    const [name, ...given] = JSON.parse(line);
    try {
      console.log(JSON.stringify({ result: await steps[name](...given) }));
    } catch (error) {
      console.log(JSON.stringify({ error: String(error), shown: await steps.text().catch(String), complaints }));
    }
  }
} finally {
  await browser.close();
}
