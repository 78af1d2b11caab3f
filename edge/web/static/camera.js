// The live view. It asks for a picture only once it has shown the last, and not while it is hidden.
import { ask, element, pause } from "./common.js";

const kindOf = (face) => (face.is_accepted ? "ok" : "warning");

function boxOf(face) {
  const box = element("div", `box ${kindOf(face)}`);
  ["left", "top", "width", "height"].forEach((side, index) => (box.style[side] = `${100 * face.box[index]}%`));
  if (face.name) box.append(element("bdi", "", face.name));
  return box;
}

function lineOf(face) {
  const line = element("li");
  line.append(element("bdi", `tag ${kindOf(face)}`, face.name ?? "No name"), ` ${face.note}`);
  return line;
}

export async function watchCamera(view) {
  const [image, boxes, list] = ["img", ".boxes", ".faces"].map((selector) => view.querySelector(selector));
  for (;;) {
    if (!document.hidden) {
      const now = await ask(view.dataset.live, { signal: AbortSignal.timeout(10000) });
      if (now.go) return location.assign(now.go);
      const faces = now.faces ?? [];
      image.hidden = !now.image; // an old picture would pass for the present
      if (now.image) image.src = now.image;
      boxes.replaceChildren(...faces.map(boxOf));
      const absence = element("li", "", now.absence ?? now.lines?.[0] ?? "No face is in view.");
      list.replaceChildren(...(faces.length ? faces.map(lineOf) : [absence]));
      if (!now.image) await pause(1000);
    }
    await pause(120);
  }
}
