// Connects the page's controls to whatever is on the table: a live match or a record.

import { call } from "./api.js";
import { byId, showProblem } from "./dom.js";
import { LiveMatch } from "./live.js";
import { Review } from "./review.js";
import * as setup from "./setup.js";
import { DRAW, FIRST_SLOT, TAKE } from "./scene.js";

const KEYS = { d: DRAW, t: TAKE, ...Object.fromEntries([..."1234567890"].map((key, slot) => [key, FIRST_SLOT + slot])) };

let options, live, review;

function clearTable() {
  for (const shown of [live, review]) if (shown) shown.open = false;
  live = review = null;
  showProblem(null);
}

function openSetup() {
  byId("setup-problem").textContent = "";
  byId("setup").showModal();
  byId("deal").focus();
}

async function deal(submitted) {
  submitted.preventDefault();
  byId("deal").disabled = true;
  try {
    const state = await call("POST", "matches", setup.request());
    if (live) call("DELETE", live.path).catch(() => {});
    clearTable();
    history.replaceState(null, "", `#${state.id}`);
    byId("setup").close();
    live = new LiveMatch(state.id, state);
    byId("stock").focus();
  } catch (error) {
    byId("setup-problem").textContent = error.message;
  }
  byId("deal").disabled = false;
}

async function openRecord(file, number) {
  try {
    if (file.size > options.upload_bytes) throw new Error(`That file is over the limit of ${options.upload_bytes >> 20} MB.`);
    const story = await call("POST", `reviews?match=${number}`, file);
    clearTable();
    review = new Review(file, number, story);
  } catch (error) {
    showProblem(error.message);
  }
}

function onKey(pressed) {
  const isTyping = pressed.target.matches("select, input:not([type=checkbox])");
  if (isTyping || byId("setup").open || pressed.ctrlKey || pressed.metaKey || pressed.altKey) return;
  if (!pressed.repeat) live?.choose(KEYS[pressed.key.toLowerCase()], false);
  const step = { ArrowLeft: -1, ArrowRight: 1 }[pressed.key];
  if (step) review?.jump(review.at + step);
}

/** Keep a control's setting across reloads. */
function remember(id, key, onChange = () => {}) {
  const saved = localStorage.getItem(id);
  if (saved !== null) byId(id)[key] = JSON.parse(saved);
  byId(id).onchange = () => {
    localStorage.setItem(id, JSON.stringify(byId(id)[key]));
    onChange();
  };
  onChange();
}

function connect() {
  byId("new-game").onclick = byId("again").onclick = openSetup;
  byId("cancel").onclick = () => byId("setup").close();
  byId("setup-form").onsubmit = deal;
  byId("table").onclick = (click) => live?.choose(Number(click.target.dataset.action), click.detail > 1);
  byId("pause").onclick = () => live.togglePause();
  byId("open-record").onclick = () => byId("record-file").click();
  byId("record-file").onchange = ({ target }) => {
    if (target.files.length) openRecord(target.files[0], 1);
    target.value = "";
  };
  byId("match-number").onchange = ({ target }) => openRecord(review.file, Number(target.value));
  byId("back").onclick = () => review.jump(review.at - 1);
  byId("forward").onclick = () => review.jump(review.at + 1);
  byId("next-mistake").onclick = () => review.jump(review.nextMistake);
  byId("position").oninput = ({ target }) => review.jump(Number(target.value));
  byId("run").onclick = () => review.toggleRun();
  document.onkeydown = onKey;
  remember("speed", "value");
  remember("auto", "checked", () => live?.carryOn());
  remember("coach-on", "checked", () => (byId("coach").hidden = !byId("coach-on").checked));
}

connect();
try {
  options = await call("GET", "options");
  setup.prepare(options);
  const id = location.hash.slice(1);
  if (id) live = new LiveMatch(id, await call("GET", `matches/${encodeURIComponent(id)}`));
} catch (error) {
  showProblem(error.message);
}
if (options && !live) openSetup();
