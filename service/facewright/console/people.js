// A gallery's people, by their crops: rename, merge and erase.

import { ask, attempt, button, byId, counted, make, quiet } from "./page.js";
import { call, galleryPath } from "./service.js";

const PAGE = 20;
const CROPS = 8; // of each person, until more are asked for
let latest;

byId("search").oninput = attempt(() => show());

export async function show(shown = true, after = 0) {
  const turn = (latest = Symbol());
  const query = { limit: PAGE, after, search: byId("search").value };
  const page = await call("GET", `${galleryPath()}/persons`, { query, shown }).catch((error) => {
    if (error.code === "no_gallery") return { persons: [], next: null };
    byId("persons").replaceChildren();
    throw error;
  });
  if (turn !== latest) return;
  byId("persons")[after ? "append" : "replaceChildren"](...page.persons.map(card));
  const none = query.search ? "Nobody has such a name." : "Nobody yet. Name a face under Identify.";
  byId("count").textContent = byId("persons").children.length ? "" : none;
  Object.assign(byId("more"), { hidden: !page.next, onclick: attempt(() => show(true, page.next)) });
}

function card({ person, metadata, faces }) {
  const path = `${galleryPath()}/persons/${encodeURIComponent(person)}`;
  const crops = make("div", { className: "row" });
  const more = button("More faces", addCrops);
  let drawn = 0;
  function addCrops() {
    crops.append(...faces.slice(drawn, (drawn += CROPS)).map(crop), more);
    more.hidden = drawn >= faces.length;
  }
  addCrops();
  const eraseAll = `Erase ${person} and their ${counted(faces.length, "face")}? This cannot be undone.`;
  return make("li", {},
    make("h2", {}, person),
    Object.keys(metadata).length && quiet(JSON.stringify(metadata)),
    crops,
    make("div", { className: "row" },
      button("Rename or merge", () => rename(person, path)),
      button("Erase", () => erase(eraseAll, path), "danger"),
    ),
  );
}

function crop({ id, person, source }) {
  const path = `${galleryPath()}/faces/${id}`;
  const image = make("img", { alt: `Face ${id} of ${person}`, title: source ?? "" });
  image.onload = () => URL.revokeObjectURL(image.src);
  call("GET", `${path}/crop`, { shown: false }).then(
    (jpeg) => (image.src = URL.createObjectURL(jpeg)),
    () => (image.alt = "No crop"),
  );
  return button(image, () => erase(`Erase this one face of ${person}?`, path), "crop");
}

async function rename(old, path) {
  const question = `A new name for ${old}. Give somebody else's name to merge the two.`;
  const person = await ask(question, "Rename", { value: old });
  if (!person) return;
  await call("PATCH", path, { json: { person } }).catch(async (error) => {
    if (error.code !== "person_exists") throw error;
    if (await ask(`Merge ${old} into ${person}?`, "Merge")) {
      await call("PATCH", path, { json: { person, merge: true } });
    }
  });
  await show(false);
}

async function erase(question, path) {
  if (!(await ask(question, "Erase"))) return;
  await call("DELETE", path);
  await show(false);
}
