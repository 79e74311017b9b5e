// The time from an edit to the repaint, for a small job and a large one, taken in turns.

import { launch, open } from "./support.js";

const ROUNDS = 41;

/** Runs in the page. The edit is made at the start of a frame, so that waiting for one is not counted. */
function timeEdit(hosts) {
  return new Promise((resolve) => {
    requestAnimationFrame(() => {
      const start = performance.now();
      const input = document.getElementById("hosts");
      input.value = hosts;
      input.dispatchEvent(new InputEvent("input", { bubbles: true }));
      const poll = new MessageChannel();
      poll.port1.onmessage = () => {
        if (!document.getElementById("picture").textContent.includes(hosts)) return poll.port2.postMessage(0);
        document.body.getBoundingClientRect();
        resolve(performance.now() - start);
      };
      poll.port2.postMessage(0);
    });
  });
}

const browser = await launch();
const page = await open(await browser.newContext({ viewport: { width: 1440, height: 900 } }));
const times = { 2: [], 4608: [] };
for (let round = 0; round < ROUNDS; round++) {
  for (const count of [2, 4608]) {
    // An edit of a job of the same size, as when typing.
    await page.evaluate(timeEdit, `a[1-${count}]`);
    times[count].push(await page.evaluate(timeEdit, `b[1-${count}]`));
  }
}
await browser.close();

const [small, large] = [2, 4608].map((count) => times[count].sort((a, b) => a - b)[ROUNDS >> 1]);
console.log("| Page, from edit to repaint | Ratio | Time |\n|---|---|---|");
console.log(`| 4,608 Summit nodes / 2 | ${(large / small).toFixed(2)} | ${large.toFixed(1)} ms |`);
