// Small helpers for the page. Text always goes in as text, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export function showProblem(message) {
  byId("problem").textContent = message ?? "";
  byId("problem").hidden = !message;
}

export const wait = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

/** Milliseconds for one card to move. */
export const pace = () => Number(byId("speed").value);

export const likesMotion = () => !matchMedia("(prefers-reduced-motion: reduce)").matches;
