// The keyboard, which works wherever the focus is. Only a dialog, or a number being typed, keeps it.

import { byId, openDialog } from "./dom.js";
import { DRAW, FIRST_SLOT, TAKE } from "./scene.js";

const ACTIONS = { d: DRAW, t: TAKE, ...Object.fromEntries([..."1234567890"].map((key, slot) => [key, FIRST_SLOT + slot])) };
const STEPS = { arrowleft: -1, arrowright: 1 };

function command(key, { live, review }) {
  if (key === "p" && (live || review)) return () => (live ?? review).togglePause();
  if (live && key in ACTIONS) return () => live.choose(ACTIONS[key], false);
  if (review && key === "m") return () => review.toNextMistake();
  const isTyping = review && byId("match-number").valueAsNumber !== review.number;
  return review && key in STEPS && !isTyping ? () => review.jump(review.at + STEPS[key]) : null;
}

/** `shown` has the `live` match or the `review` that is on the table. */
export function onKey(pressed, shown) {
  const key = pressed.key?.toLowerCase();
  if (pressed.repeat && key === "enter") return pressed.preventDefault();
  if (openDialog() || pressed.ctrlKey || pressed.metaKey || pressed.altKey) return;
  const obey = command(key, shown);
  if (!obey) return;
  pressed.preventDefault();
  if (!pressed.repeat || key in STEPS) obey();
}
