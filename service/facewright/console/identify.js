// Who is in a photo. An unknown face can be given a name.

import { ask, button, byId, counted, make, quiet } from "./page.js";
import { Picker } from "./picker.js";
import { call, gallery } from "./service.js";

const picker = new Picker(byId("photo"), "The photo", () => look());
let latest;

export const paste = (file) => picker.take(file);
export const show = () => picker.file && look();

async function look(shown = true) {
  const turn = (latest = Symbol());
  const request = { query: { gallery: gallery(), include: "expression" }, form: { image: picker.file }, shown };
  byId("faces").replaceChildren();
  byId("summary").textContent = "";
  const { faces } = await call("POST", "identify", request).catch((error) => {
    if (error.code !== "no_gallery") throw error;
    return call("POST", "expression", { ...request, query: {} }); // the first name makes the gallery
  });
  if (turn !== latest) return;
  byId("summary").textContent = `${counted(faces.length, "face")} found.`;
  const marks = faces.map((face, row) => ({
    box: face.box,
    text: `${row + 1}. ${face.match?.person ?? "Unknown"}`,
    known: face.match,
    action: face.match || face.reason ? null : () => name(face),
  }));
  picker.mark(marks);
  byId("faces").replaceChildren(...faces.map((face, row) => card(face, marks[row])));
}

function card(face, { text, action }) {
  const expression = `${face.expression}, ${Math.round(100 * face.probabilities[face.expression])}%`;
  return make("li", {},
    make("h2", {}, text),
    face.match && quiet(`Similarity ${face.match.similarity.toFixed(2)}, threshold ${face.threshold.toFixed(2)}`),
    face.reason && quiet(face.reason),
    quiet(face.masked ? "Masked, so the expression cannot be read" : `Looks ${expression}`),
    action && button("Name this face", action, "primary"),
  );
}

async function name({ box }) {
  const image = picker.file;
  const person = await ask("Who is this? Their face will be stored.", "Enrol", { value: "" });
  if (!person) return;
  const query = { gallery: gallery(), box: [box.x, box.y, box.width, box.height].join() };
  await call("POST", "enroll", { query, form: { person, image } });
  await look(false);
}
