// Messages that stay in view. Each has a topic, and goes when its topic is cleared.

import { byId, element, openDialog } from "./dom.js";

const PATIENCE_MILLISECONDS = 900;
const shown = new Map();

export function clear(topic) {
  shown.get(topic)?.remove();
  shown.delete(topic);
}

/** `button` is a label and what it does. With none, the notice can be put away unless it is calm. */
export function show(topic, text, { button, calm = false } = {}) {
  if (shown.get(topic)?.firstChild.textContent === text) return;
  clear(topic);
  const notice = element("p", calm ? "notice calm" : "notice", element("span", "", text));
  if (button || !calm) {
    const [label, press] = button ?? ["OK", () => clear(topic)];
    notice.append(Object.assign(element("button", "", label), { onclick: () => press() }));
  }
  notice.dataset.topic = topic;
  shown.set(topic, notice);
  byId("notices").append(notice);
}

/** Await some work, and say so if it takes long and `isWanted` still holds. */
export async function during(topic, text, work, isWanted = () => true) {
  const timer = setTimeout(() => isWanted() && show(topic, text, { calm: true }), PATIENCE_MILLISECONDS);
  try {
    return await work;
  } finally {
    clearTimeout(timer);
    if (isWanted()) clear(topic);
  }
}

/** An open dialog covers all that is not inside it. */
export function bringToFront() {
  (openDialog() ?? document.body).prepend(byId("notices"));
}
