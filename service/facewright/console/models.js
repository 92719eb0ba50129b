// The models that are served, and where they run.

import { byId, make, quiet } from "./page.js";
import { call } from "./service.js";

export async function show() {
  const { models } = await call("GET", "models");
  byId("models").replaceChildren(...models.map(card));
}

function card({ name, device, licence, figures }) {
  const measured = Object.entries(figures).map(([set, share]) => `${set} ${share}%`);
  return make("li", {},
    make("h2", {}, `${name}, on ${device}`),
    measured.length && quiet(measured.join("; ")),
    quiet(licence),
  );
}
