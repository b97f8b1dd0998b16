// The side panels: chances, the cost of each action, the log, the rules, and luck against skill.

import { all, byId, element, fillList, ofSeat } from "./dom.js";
import { DRAW, FIRST_SLOT, TAKE } from "./scene.js";

const LOG_LINES = 60;
const PARTS = {
  start: "Chance at the start",
  luck: "Luck of the cards",
  own_choices: "Own choices",
  others_choices: "Others' choices",
  end: "Chance at the end",
};

export function showChances({ labels, exact }, percents) {
  byId("chance-title").textContent = `${exact ? "Chance" : "Estimated chance"} to win the match, if all play their best`;
  const rows = labels.map((name, seat) => {
    const meter = element("span", "meter");
    meter.style.setProperty("--share", percents[seat]);
    return ofSeat(seat, element("p", "chance", element("span", "dot", name), meter, element("span", "", percents[seat])));
  });
  byId("chances").replaceChildren(...rows);
}

export function showCosts(actions) {
  const nameOf = (action) => ({ [DRAW]: "Draw", [TAKE]: "Take" })[action] ?? `Slot ${action - FIRST_SLOT + 1}`;
  const advice = ({ cost, is_mistake }) =>
    cost ? `${is_mistake ? "costs" : "unclear, may cost"} ${Number((100 * cost).toPrecision(2))} points` : "best";
  const bestFirst = [...actions].sort((a, b) => a.cost - b.cost);
  const rows = bestFirst.map((choice) => element("li", choice.cost ? "" : "best", `${nameOf(choice.action)}: ${advice(choice)}`));
  const allAlike = actions.length > 2 && actions.every(({ cost }) => !cost);
  byId("costs").replaceChildren(...(allAlike ? [element("li", "best", "Every slot is just as good.")] : rows));
}

export function showMistake(name, mistake) {
  byId("mistake").textContent = mistake ? mistake.replace("Mistake", () => `Mistake (${name})`) : "";
}

export function setLog(lines) {
  byId("log").replaceChildren(...lines.slice(-LOG_LINES).map((line) => element("p", "", line)));
  byId("log").scrollTop = byId("log").scrollHeight;
}

export function showRules({ how_to_play, rules_in_words }) {
  for (const list of all(".how-to-play")) fillList(list, how_to_play);
  for (const list of all(".rules-in-words")) fillList(list, rules_in_words);
}

/** Each seat's luck and skill. `lastView` is null until the match is over. */
export function showResult({ labels, exact, shown_splits }, lastView) {
  byId("result").hidden = !lastView;
  if (!lastView) return;
  const line = (label, value) => element("p", "", element("span", "", label), element("b", "", value));
  const ofEach = labels.map((name, seat) => {
    const lines = Object.entries(PARTS).map(([part, label]) => line(label, shown_splits[seat][part]));
    return element("div", "", ofSeat(seat, element("h3", "dot", name)), ...lines);
  });
  byId("result-title").textContent = `${lastView.headline}!`;
  byId("splits-title").textContent = `Luck or skill? ${exact ? "In" : "Estimates, in"} percentage points.`;
  byId("splits").replaceChildren(...ofEach);
}
