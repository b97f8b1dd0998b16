// The form for a new match. The server lists the choices and judges the result.

import { byId, element } from "./dom.js";

const HUMAN = "human";
const ruleInputs = () => [...document.querySelectorAll("[data-rule]")];
const valueKey = (input) => (input.type === "checkbox" ? "checked" : "value");
const seatPickers = () => [...byId("seats").querySelectorAll("select")];

function showSeats() {
  seatPickers().forEach((picker, seat) => (picker.parentElement.hidden = seat >= byId("players").value));
}

export function prepare({ agents, presets }) {
  const showRules = () => {
    const rules = presets[byId("preset").value];
    for (const input of ruleInputs()) input[valueKey(input)] = rules[input.dataset.rule];
    // A preset with a size for each seat leaves the box empty, and keeps those sizes.
    byId("size").required = !Array.isArray(rules.size);
    byId("size").value = byId("size").required ? rules.size : "";
  };
  for (const name of Object.keys(presets)) byId("preset").add(new Option(name[0].toUpperCase() + name.slice(1), name));
  for (let seat = 0; seat < byId("players").length + 1; seat++) {
    const picker = element("select");
    picker.add(new Option("Me", HUMAN));
    for (const name of agents) picker.add(new Option(name, name));
    picker.value = seat ? "greedy" : HUMAN;
    byId("seats").append(element("label", "row", `Seat ${seat + 1}`, picker));
  }
  byId("players").value = presets[byId("preset").value].players;
  byId("players").onchange = showSeats;
  byId("preset").onchange = showRules;
  showSeats();
  showRules();
}

export function request() {
  const rules = Object.fromEntries(ruleInputs().map((input) => [input.dataset.rule, input[valueKey(input)]]));
  if (byId("size").value) rules.size = Number(byId("size").value);
  const seats = seatPickers().slice(0, byId("players").value).map((picker) => picker.value);
  return { preset: byId("preset").value, rules, seats };
}
