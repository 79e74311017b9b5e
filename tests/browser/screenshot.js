// Renews the README's picture from dist/rankplan.html.

import path from "node:path";

import { ROOT, launch, open } from "./support.js";

const browser = await launch();
const page = await open(await browser.newContext({ viewport: { width: 1500, height: 860 } }));
await page.locator("#picture svg").waitFor();
await page.screenshot({ path: path.join(ROOT, "docs/page.png") });
await browser.close();
