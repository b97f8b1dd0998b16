// Small helpers for the page. Text always goes in as text, never as markup.

export const byId = (id) => document.getElementById(id);
export const all = (selector) => [...document.querySelectorAll(selector)];
export const openDialog = () => document.querySelector("dialog[open]");

export function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** An element in the colour of a seat. */
export function ofSeat(seat, made) {
  made.dataset.seat = seat;
  return made;
}

export function fillList(list, lines) {
  list.replaceChildren(...lines.map((line) => element("li", "", line)));
}

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const wait = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

/** Milliseconds for one card to move. */
export const pace = () => Number(byId("speed").value);

export const likesMotion = () => !matchMedia("(prefers-reduced-motion: reduce)").matches;

/** What the browser has kept under a key, or null. A browser may refuse to keep anything. */
export function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null;
  }
}

export function keep(key, value) {
  try {
    localStorage.setItem(key, JSON.stringify(value));
  } catch {
    // The choice then lasts until the page is left.
  }
}
