// Sends forms without leaving the page, so that a refusal loses nothing that was typed or chosen.
import { watchCamera } from "./camera.js";
import { ask, element, pause } from "./common.js";

const csrfToken = document.querySelector("meta[name=csrf-token]").content;

function show(button, lines, kind, share) {
  const message = element("div", `message answer ${kind}`);
  message.role = kind === "failed" ? "alert" : "status";
  message.append(...lines.map((line) => element("p", "", line)));
  if (share !== undefined) message.append(Object.assign(element("progress"), { value: share }));
  document.querySelector(".answer")?.remove();
  (button.closest(".inline, .heading, .actions, .bar") ?? button).after(message);
  message.scrollIntoView({ block: "nearest" });
}

async function submit(form, button) {
  const url = button.getAttribute("formaction") ?? form.getAttribute("action") ?? location.pathname;
  const fields = new FormData(form, button);
  const files = [...fields.values()].filter((value) => value instanceof File && value.name);
  const takesFiles = files.length > 0 && !url.endsWith("/camera");
  if (files.reduce((bytes, file) => bytes + file.size, 0) > 200 * 2 ** 20 && takesFiles) {
    return show(button, ["Too much at once: the limit is 200 MB."], "failed");
  }
  if (takesFiles) show(button, ["Reading the files…"], "");
  const body = takesFiles ? fields : new URLSearchParams([...fields].filter(([, value]) => !(value instanceof File)));
  let answer = await ask(url, { method: "POST", body, headers: { "X-CSRF-Token": csrfToken } });
  while (answer.follow) {
    if (answer.lines) show(button, answer.lines, "", answer.share);
    await pause(200);
    answer = await ask(answer.follow);
  }
  if (answer.go) location.assign(answer.go);
  else show(button, answer.lines, answer.ok ? "" : "failed");
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.getAttribute("method") !== "post") return;
  event.preventDefault();
  const button = event.submitter ?? form.querySelector("button");
  if (button.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  button.ariaBusy = "true";
  await submit(form, button);
  button.ariaBusy = null;
});

document.querySelectorAll("[data-live]").forEach(watchCamera);
