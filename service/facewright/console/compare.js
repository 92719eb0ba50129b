// Whether two photos show one person.

import { byId } from "./page.js";
import { Picker } from "./picker.js";
import { call } from "./service.js";

const a = new Picker(byId("photo-a"), "The first photo", compare);
const b = new Picker(byId("photo-b"), "The second photo", compare);
let latest;

export const paste = (file) => (a.file ? b : a).take(file);
export const show = () => {};

async function compare() {
  if (!(a.file && b.file)) return;
  const turn = (latest = Symbol());
  byId("verdict").textContent = "";
  const answer = await call("POST", "verify", { form: { image_a: a.file, image_b: b.file } });
  if (turn !== latest) return;
  a.mark([{ box: answer.face_a.box, known: answer.match }]);
  b.mark([{ box: answer.face_b.box, known: answer.match }]);
  const verdict = answer.reason ?? (answer.match ? "The same person." : "Not a match.");
  const figures = `Similarity ${answer.similarity.toFixed(2)}, threshold ${answer.threshold.toFixed(2)}.`;
  byId("verdict").textContent = `${verdict} ${figures}`;
}
