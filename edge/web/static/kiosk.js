import { ask, pause } from "./common.js";

const ARROWS = { turn_left: "←", turn_right: "→" };

function write(selector, text) {
  const target = document.querySelector(selector);
  if (target.textContent !== text) target.textContent = text; // or a screen reader would repeat it
}

for (;;) {
  const headers = { Authorization: `Bearer ${location.hash.slice(1)}` };
  const now = await ask("/kiosk/now", { headers, signal: AbortSignal.timeout(3000) });
  document.body.dataset.mood = now.ok && !now.text ? now.mood : "none";
  write("#arrow", ARROWS[now.prompt] ?? "");
  write("h1", now.ok ? now.text || now.greeting || "Hello" : "Out of service");
  write("#prompt", now.ok ? (now.text || now.greeting ? "" : "Please look at the camera") : now.lines[0]);
  await pause(now.ok ? 150 : 2000);
}
