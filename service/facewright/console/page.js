// Building the page. Text is only ever added as text, since it holds names.

export const byId = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export const button = (text, action, className = "") =>
  make("button", { className, onclick: attempt(action) }, text);

export const quiet = (text) => make("p", { className: "quiet" }, text);

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// An action whose failure is shown.
export const attempt = (action) => async (...given) => {
  byId("problem").hidden = true;
  try {
    await action(...given);
  } catch (error) {
    Object.assign(byId("problem"), { textContent: error.message, hidden: false });
    byId("problem").scrollIntoView({ block: "nearest" });
  }
};

// Resolves to what was typed, to true where nothing is asked for, or to null for Cancel.
export function ask(question, verb, { value, type = "text" } = {}) {
  const [dialog, answer] = [byId("dialog"), byId("answer")];
  const typed = value !== undefined;
  byId("question").textContent = question;
  byId("agree").textContent = verb;
  Object.assign(answer, { value: value ?? "", type, hidden: !typed, disabled: !typed });
  dialog.returnValue = "no";
  dialog.showModal();
  answer.select();
  return new Promise((resolve) => {
    const done = () => resolve(dialog.returnValue === "yes" ? !typed || answer.value.trim() : null);
    dialog.addEventListener("close", done, { once: true });
  });
}
