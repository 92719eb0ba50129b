// Moving between the pages.

import * as compare from "./compare.js";
import * as identify from "./identify.js";
import * as models from "./models.js";
import { attempt, byId, make } from "./page.js";
import * as people from "./people.js";
import { call } from "./service.js";

const pages = { identify, compare, people, models };
const current = () => (Object.hasOwn(pages, location.hash.slice(1)) ? location.hash.slice(1) : "identify");

const show = attempt(async () => {
  for (const section of document.querySelectorAll("[data-page]")) section.hidden = section.dataset.page !== current();
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${current()}` ? "page" : null;
  byId("command").hidden = true;
  const { galleries } = await call("GET", "galleries", { query: { limit: 1000 }, shown: false });
  byId("galleries").replaceChildren(...galleries.map(({ name }) => make("option", { value: name })));
  await pages[current()].show();
});

addEventListener("hashchange", show);
byId("gallery").onchange = show;
addEventListener("paste", attempt((event) => pages[current()].paste?.(event.clipboardData.files[0])));
// Otherwise the browser would leave the page for a photo that is dropped beside its place.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
byId("copy").onclick = attempt(async () => {
  getSelection().selectAllChildren(byId("curl"));
  if (!navigator.clipboard) return; // only localhost and HTTPS have one
  await navigator.clipboard.writeText(byId("curl").textContent);
  byId("copy").textContent = "Copied";
});
show();
