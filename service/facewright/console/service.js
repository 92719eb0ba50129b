// Calling the service, and showing the same call as a curl line.

import { ask, byId } from "./page.js";

export const gallery = () => byId("gallery").value.trim() || "default";
export const galleryPath = () => `galleries/${encodeURIComponent(gallery())}`;

let asking; // calls that are refused together share one question

export async function call(method, path, options = {}) {
  const { query = {}, form, json, shown = true } = options;
  const url = new URL(path, location.href);
  url.search = new URLSearchParams(query);
  const key = sessionStorage.getItem("key");
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  let body;
  if (form) {
    body = new FormData();
    for (const [name, value] of Object.entries(form)) body.append(name, value);
  } else if (json) {
    body = JSON.stringify(json);
    headers["Content-Type"] = "application/json";
  }
  const response = await fetch(url, { method, headers, body });
  if (response.status === 401 && (key !== sessionStorage.getItem("key") || await askForKey(key))) {
    return call(method, path, options);
  }
  if (shown) showCurl(method, url, options, key);
  if (response.status === 204) return null;
  const isJson = response.headers.get("Content-Type") === "application/json";
  const answer = await (isJson ? response.json() : response.blob());
  if (response.ok) return answer;
  const { code, message } = answer.error ?? { message: `The answer was ${response.status}.` };
  throw Object.assign(new Error(message), { code });
}

function askForKey(refused) {
  const question = refused ? "That key was refused. Try another." : "This service needs an API key.";
  asking ??= ask(question, "Use key", { value: "", type: "password" }).then((key) => {
    asking = null;
    if (key) sessionStorage.setItem("key", key.replace(/[^ -~]/g, "?"));
    return key;
  });
  return asking;
}

const quoted = (text) => `'${String(text).replaceAll("'", "'\\''")}'`;

function showCurl(method, url, { form = {}, json }, key) {
  const words = ["curl"];
  if (method === "PATCH" || method === "DELETE") words.push("-X", method);
  words.push(quoted(url));
  if (key) words.push('-H "Authorization: Bearer $FACEWRIGHT_KEY"');
  for (const [name, value] of Object.entries(form)) {
    if (value instanceof File) words.push("-F", quoted(`${name}=@"${value.name.replace(/["\\]/g, "\\$&")}"`));
    else words.push("--form-string", quoted(`${name}=${value}`));
  }
  if (json) words.push("--json", quoted(JSON.stringify(json)));
  byId("curl").textContent = words.join(" ");
  byId("copy").textContent = "Copy";
  byId("command").hidden = false;
}
