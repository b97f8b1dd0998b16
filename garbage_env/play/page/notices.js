// Messages that stay in view. Each has a topic, and goes when its topic is cleared.

import { byId, element, openDialog } from "./dom.js";

const PATIENCE_MILLISECONDS = 900;
const shown = new Map();

export function clear(topic) {
  shown.get(topic)?.remove();
  shown.delete(topic);
}

const makeButton = (label, press) => Object.assign(element("button", "", label), { onclick: () => press() });

/** `button` is a label and what it does. A notice can be put away, unless it is calm and has none. */
export function show(topic, text, { button, calm = false } = {}) {
  if (shown.get(topic)?.firstChild.textContent === text) return;
  clear(topic);
  const notice = element("p", calm ? "notice calm" : "notice", element("span", "", text));
  // One with a button tells of something that lasts. It stays in `shown`, or the next check would bring it back.
  if (button) notice.append(makeButton(...button), makeButton("OK", () => notice.remove()));
  else if (!calm) notice.append(makeButton("OK", () => clear(topic)));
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
