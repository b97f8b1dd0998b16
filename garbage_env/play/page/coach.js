// The side panels: chances, the cost of each action, the log, and luck against skill.

import { byId, element } from "./dom.js";
import { DRAW, FIRST_SLOT, TAKE } from "./scene.js";

const LOG_LINES = 60;
// Only what is certain shows as 0% or 100%.
const shown = (share) => (Math.min(share, 1 - share) < 1e-12 ? Math.round(share) : Math.min(Math.max(share, 0.001), 0.999));
const percent = (share) => `${(100 * shown(share)).toFixed(1)}%`;

function signedPoints(share) {
  const rounded = Math.round(1e4 * share) / 100;
  return `${rounded > 0 ? "+" : ""}${rounded.toFixed(2)} points`;
}

export function showChances(names, chances, exact) {
  byId("chance-title").textContent = `Chance to win the match${exact ? "" : " (estimate)"}`;
  const rows = names.map((name, seat) => {
    const meter = element("meter");
    meter.value = chances[seat];
    meter.setAttribute("aria-hidden", "true");
    return element("p", "chance", element("span", "", name), meter, element("span", "", percent(chances[seat])));
  });
  byId("chances").replaceChildren(...rows);
}

export function showCosts(actions) {
  const nameOf = (action) => ({ [DRAW]: "Draw", [TAKE]: "Take" })[action] ?? `Slot ${action - FIRST_SLOT + 1}`;
  const advice = ({ cost, is_mistake }) =>
    cost ? `${is_mistake ? "costs" : "unclear, may cost"} ${(100 * cost).toPrecision(2)} points` : "best";
  const rows = actions.map((one) => element("li", one.cost ? "" : "best", `${nameOf(one.action)}: ${advice(one)}`));
  const allAlike = actions.length > 2 && actions.every(({ cost }) => !cost);
  byId("costs").replaceChildren(...(allAlike ? [element("li", "best", "Every slot is just as good.")] : rows));
}

export function showMistake(name, mistake) {
  byId("mistake").textContent = mistake ? mistake.replace("Mistake", () => `Mistake (${name})`) : "";
}

export function setLog(lines) {
  byId("log").replaceChildren();
  lines.slice(-LOG_LINES).forEach(addToLog);
}

export function addToLog(line) {
  const log = byId("log");
  log.append(element("p", "", line));
  if (log.children.length > LOG_LINES) log.firstChild.remove();
  log.scrollTop = log.scrollHeight;
}

/** The end of a match, from the human's seat or else the winner's. `splits` is null before it. */
export function showResult(names, view, splits, you) {
  byId("result").hidden = !splits;
  if (!splits) return;
  const seat = you ?? view.winner, split = splits[seat];
  const line = (label, value) => element("p", "", element("span", "", label), element("b", "", value));
  byId("result-title").textContent = `${view.headline}!`;
  byId("splits").replaceChildren(
    element("h3", "", seat === you ? "Was it luck or skill?" : `Luck or skill, for ${names[seat]}?`),
    line("Chance at the start", percent(split.start)),
    line("Luck of the cards", signedPoints(split.luck)),
    line("Own choices", signedPoints(split.own_choices)),
    line("Others' choices", signedPoints(split.others_choices)),
  );
}
