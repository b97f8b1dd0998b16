// Each seat's chance to win, over the steps of a match.

import { byId, ofSeat } from "./dom.js";

const LEFT = 30, RIGHT = 286, TOP = 5, BOTTOM = 105;
let lastStep = 1;

const xOf = (step) => LEFT + ((RIGHT - LEFT) * (step - 1)) / lastStep;
const yOf = (chance) => BOTTOM - (BOTTOM - TOP) * chance;

function shape(tag, attributes, text = "") {
  const made = document.createElementNS(byId("chart").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

/** `chances` has the seats' chances before each step, and at the end. `pick` gets a clicked step. */
export function draw(chances, pick) {
  const chart = byId("chart");
  lastStep = chances.length - 1;
  const levels = [0, 0.5, 1].flatMap((chance) => [
    shape("line", { x1: LEFT, x2: RIGHT, y1: yOf(chance), y2: yOf(chance) }),
    shape("text", { x: LEFT - 3, y: yOf(chance) + 3, "text-anchor": "end" }, `${100 * chance}%`),
  ]);
  const curves = chances[0].map((_, seat) => {
    const points = chances.map((ofAll, index) => `${xOf(index + 1)},${yOf(ofAll[seat])}`);
    return ofSeat(seat, shape("polyline", { points: points.join(" ") }));
  });
  chart.replaceChildren(
    ...levels,
    shape("text", { x: LEFT, y: BOTTOM + 12 }, "step 1"),
    shape("text", { x: RIGHT, y: BOTTOM + 12, "text-anchor": "end" }, `step ${lastStep}`),
    ...curves,
    shape("line", { id: "cursor", y1: TOP, y2: BOTTOM }),
  );
  chart.onclick = ({ clientX, clientY }) => {
    const { x } = new DOMPoint(clientX, clientY).matrixTransform(chart.getScreenCTM().inverse());
    pick(1 + Math.round((lastStep * (x - LEFT)) / (RIGHT - LEFT)));
  };
}

export function moveCursor(step) {
  for (const end of ["x1", "x2"]) byId("cursor").setAttribute(end, xOf(step));
}
