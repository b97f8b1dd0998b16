// The form for a new match. The server lists what there is to choose, and judges the result.

import { call } from "./api.js";
import { all, byId, element, fillList, keep, recall } from "./dom.js";

const HUMAN = "human", SEATS = [0, 1, 2, 3];
const valueKey = (input) => (input.type === "checkbox" ? "checked" : "value");

// `choices.changes` has the rules that differ from the preset's by the user's own hand.
let offered, choices, onPreview, latestPreview;

const rules = () => ({ ...offered.presets[choices.preset], ...choices.changes });
const seatsInUse = () => SEATS.slice(0, choices.players);

function sizes() {
  const { size } = rules();
  return Array.isArray(size) ? seatsInUse().map((seat) => size[seat] ?? size[0]) : size;
}

export function request() {
  const seats = choices.seats.slice(0, choices.players);
  const names = seats.map((who, seat) => (who === HUMAN && choices.names[seat].trim()) || null);
  return { preset: choices.preset, rules: { ...choices.changes, size: sizes() }, seats, names };
}

function change(rule, value) {
  choices.changes[rule] = value;
  if (value === offered.presets[choices.preset][rule]) delete choices.changes[rule];
}

function seatRow(seat) {
  const picker = element("select", "", new Option("A person", HUMAN), ...offered.agents.map((name) => new Option(name, name)));
  const name = Object.assign(element("input"), { type: "text", placeholder: "Name (optional)", value: choices.names[seat] });
  const about = element("p", "quiet"), row = element("div", "", element("label", "row", `Seat ${seat + 1}`, picker), name, about);
  const describe = () => {
    name.hidden = picker.value !== HUMAN;
    about.textContent = name.hidden ? offered.about_agents[picker.value] : "";
  };
  picker.value = choices.seats[seat];
  picker.dataset.field = `seat-${seat}`;
  name.dataset.field = `name-${seat}`;
  name.setAttribute("aria-label", `Name on seat ${seat + 1}`);
  picker.oninput = () => {
    choices.seats[seat] = picker.value;
    describe();
  };
  name.oninput = () => (choices.names[seat] = name.value);
  describe();
  return row;
}

function sizeRow(label, value, set) {
  const input = Object.assign(element("input"), { type: "number", min: 1, max: 10, value });
  input.oninput = () => set(Number(input.value));
  return element("label", "row", label, input);
}

function fill() {
  const size = sizes(), isPerSeat = Array.isArray(size);
  const setOne = (seat) => (typed) => change("size", sizes().map((size, index) => (index === seat ? typed : size)));
  const sizeRows = isPerSeat
    ? size.map((value, seat) => sizeRow(`Cards for seat ${seat + 1}`, value, setOne(seat)))
    : [sizeRow("Cards to start with", size, (typed) => change("size", typed))];
  byId("setup-form").lastElementChild.before(byId("advice")); // It may sit in a row that goes.
  byId("seats").replaceChildren(...seatsInUse().map(seatRow));
  byId("sizes").replaceChildren(...sizeRows);
  byId("players").value = choices.players;
  byId("preset").value = choices.preset;
  byId("per-seat").checked = isPerSeat;
  for (const input of all("[data-rule]")) input[valueKey(input)] = rules()[input.dataset.rule];
}

/** Put a refusal at its field, or take it away. `points` also brings it into view. */
export function advise(error, points = false) {
  const advice = byId("advice"), field = all("[data-field]").find(({ dataset }) => dataset.field === error?.field);
  for (const marked of all("[aria-invalid]")) marked.removeAttribute("aria-invalid");
  advice.hidden = !error;
  if (!error) return;
  advice.textContent = error.advice ?? error.message;
  if (field) (field.closest("label") ?? field).after(advice);
  else byId("setup-form").lastElementChild.before(advice);
  const input = field?.querySelector(":invalid") ?? field;
  input?.setAttribute("aria-invalid", "true");
  field?.closest("details")?.setAttribute("open", "");
  if (points) input?.focus();
  advice.scrollIntoView({ block: "nearest" });
}

export async function preview() {
  const asked = (latestPreview = Symbol());
  byId("changes").hidden = !Object.keys(choices.changes).length;
  const isOwn = Object.keys(choices.changes).some((rule) => rule.startsWith("wilds"));
  byId("about-preset").textContent = isOwn ? "With your own rules for wilds: see below." : offered.about_presets[choices.preset];
  const answer = await call("POST", "previews", request()).catch((error) => error);
  if (asked !== latestPreview) return;
  advise(answer instanceof Error && !answer.isUnanswered ? answer : null);
  fillList(byId("rules-to-deal"), answer.rules_in_words ?? []);
  onPreview(answer.rules ? answer : offered.presets_in_words[choices.preset]);
}

function firstChoices() {
  const [[preset, { players }]] = Object.entries(offered.presets), presets = JSON.stringify(offered.presets);
  const saved = recall("choices"), canSit = (who) => who === HUMAN || offered.agents.includes(who);
  return {
    preset, players, changes: {},
    ...(saved?.presets === presets && saved), // A server with other house rules starts from those.
    presets,
    seats: SEATS.map((seat) => [saved?.seats?.[seat], seat ? "greedy" : HUMAN].find(canSit)),
    names: SEATS.map((seat) => saved?.names?.[seat] ?? ""),
  };
}

/** `listener` gets the rules that the form would deal, or the preset's while it would deal none. */
export function prepare(options, listener) {
  [offered, onPreview] = [options, listener];
  choices = firstChoices();
  const titled = (name) => new Option(name[0].toUpperCase() + name.slice(1), name);
  const refilling = (set) => ({ target }) => {
    set(target);
    fill();
  };
  const save = () => {
    keep("choices", choices);
    preview();
  };
  byId("preset").replaceChildren(...Object.keys(offered.presets).map(titled));
  byId("preset").oninput = refilling(({ value }) => (choices.preset = value));
  byId("players").oninput = refilling(({ value }) => (choices.players = Number(value)));
  byId("per-seat").oninput = refilling(({ checked }) => change("size", checked ? seatsInUse().map(() => sizes()) : sizes()[0]));
  for (const input of all("[data-rule]")) input.oninput = () => change(input.dataset.rule, input[valueKey(input)]);
  byId("undo-changes").onclick = () => {
    choices.changes = {};
    fill();
    save();
  };
  byId("setup-form").oninput = save;
  fill();
  preview();
}
