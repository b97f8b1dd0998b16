// Shows what the address names, a live match or a record, and connects the page's controls to it.

import * as address from "./address.js";
import { ask, call, connection, untilSilence } from "./api.js";
import * as coach from "./coach.js";
import { all, byId, element, keep, openDialog, recall, wait } from "./dom.js";
import { onKey } from "./keys.js";
import { CLOSED, LiveMatch, otherTabs } from "./live.js";
import * as notices from "./notices.js";
import { Review, sayRecordIsGone } from "./review.js";
import * as setup from "./setup.js";

const CHECK_MILLISECONDS = 2000;

// `shown.name` is what the address names, even if that has failed to open.
let options, rulesToDeal, shown = {}, lastMatch = recall("match");

function setLastMatch(id) {
  keep("match", (lastMatch = id));
  byId("to-match").hidden = !id || id === address.current().live;
}

function showHome() {
  document.body.dataset.view = "home";
  if (rulesToDeal) coach.showRules(rulesToDeal);
}

async function load({ live, record }) {
  (shown.live ?? shown.review)?.leave();
  const mine = (shown = { name: record ?? live }), isWanted = () => shown === mine;
  notices.clear("waiting");
  setLastMatch(lastMatch);
  if (!mine.name) return showHome();
  try {
    const path = record ? `records/${encodeURIComponent(record)}` : LiveMatch.path(live);
    const found = await notices.during("waiting", "Waiting for the server…", call("GET", path), isWanted);
    if (!isWanted()) return;
    document.body.dataset.view = record ? "review" : "live";
    byId("result").hidden = true;
    if (record) mine.review = new Review(found);
    else {
      setLastMatch(live);
      mine.live = new LiveMatch(live, found);
      if (!openDialog() && !found.view.over) byId("headline").focus({ preventScroll: true });
    }
    scrollTo(0, 0);
  } catch (error) {
    if (!isWanted()) return;
    showHome();
    mine.isUnanswered = error.isUnanswered;
    if (live && live === lastMatch && error.status === 404) setLastMatch(null);
    if (record && error.status === 404) sayRecordIsGone();
    else if (error.status === 404) notices.show("match", CLOSED);
    else if (error.status) notices.show("match", error.message, { button: ["Try again", reload] });
  }
}

async function route() {
  const place = address.current();
  for (const dialog of all("dialog")) if (dialog.id !== place.dialog) dialog.close();
  for (const dialog of all("dialog:not([open])").filter(({ id }) => id === place.dialog)) {
    dialog.showModal();
    dialog.scrollTop = 0;
  }
  notices.bringToFront();
  notices.clear("file");
  if (shown.name !== (place.record ?? place.live)) {
    notices.clear("match");
    await load(place);
  }
  const { record, match, card } = address.current();
  if (record) shown.review?.show(match, card);
  shown.live?.run();
}

function reload() {
  (shown.live ?? shown.review)?.leave();
  shown = {};
  return route();
}

async function deal(submitted) {
  submitted.preventDefault();
  byId("deal").disabled = true;
  try {
    address.go((await notices.during("dealing", "Getting the table ready…", call("POST", "matches", setup.request()))).id);
    document.activeElement.blur(); // It is back on the button that opens the form, where a second Enter would land.
  } catch (error) {
    setup.advise(error, true);
  }
  byId("deal").disabled = false;
}

async function openRecord(file) {
  try {
    if (file.size > options.upload_bytes) {
      throw new Error(`${file.name} is over the limit of ${options.upload_bytes >> 20} MB. Use garbage replay.`);
    }
    notices.clear("file");
    const sending = call("POST", `records?name=${encodeURIComponent(file.name)}`, file);
    const { id } = await notices.during("opening", `Opening ${file.name}…`, sending);
    const { record, view } = address.current();
    if (record === id) shown.name = undefined; // The server had lost it: load it anew, at its place.
    address.go(record === id ? view : address.ofRecord(id, 1));
  } catch (error) {
    notices.show("file", error.isUnanswered ? `${file.name} could not be sent to the server.` : error.message);
  }
}

/** The finished match on the table as a file, or null with a notice that starts with `failure`. */
async function matchFile(failure) {
  try {
    const file = new File([await ask("GET", (shown.live ?? shown.review).recordPath)], "garbage-match.jsonl");
    notices.clear("file");
    return file;
  } catch (error) {
    notices.show("file", `${failure} ${error.status === 404 && shown.live ? CLOSED : error.message}`);
    return null;
  }
}

async function download() {
  const file = await matchFile("The download failed.");
  if (file) Object.assign(element("a"), { href: URL.createObjectURL(file), download: file.name }).click();
}

async function reviewMatch() {
  const file = await matchFile("The match could not be reviewed.");
  if (file) openRecord(file);
}

/** A restarted server may offer other agents and rules. */
async function loadOptions(signal) {
  const answer = await call("GET", "options", undefined, signal).catch(() => null);
  if (!answer || JSON.stringify(answer) === JSON.stringify(options)) return;
  setup.prepare((options = answer), (rules) => {
    rulesToDeal = rules;
    if (document.body.dataset.view === "home") showHome();
  });
}

async function forgetClosedMatch(signal) {
  const id = lastMatch, forget = (error) => error.status === 404 && id === lastMatch && setLastMatch(null);
  if (!byId("to-match").hidden) await call("GET", LiveMatch.path(id), undefined, signal).catch(forget);
}

async function check() {
  const signal = untilSilence(), onTable = shown.live ?? shown.review;
  await Promise.all([onTable ? onTable.check(signal) : loadOptions(signal), forgetClosedMatch(signal)]);
  if (shown.isUnanswered && connection.isUp) await reload();
}

/** Keep a control's setting across reloads. */
function remember(id, key, onChange = () => {}) {
  byId(id)[key] = recall(id) ?? byId(id)[key];
  byId(id).onchange = () => {
    keep(id, byId(id)[key]);
    onChange();
  };
  onChange();
}

function connectDialogs() {
  for (const button of all("[data-opens]")) {
    button.onclick = () => (button.dataset.opens === "file" ? byId("record-file").click() : address.open(button.dataset.opens));
  }
  for (const button of all("[data-closes]")) button.onclick = () => openDialog().close();
  for (const dialog of all("dialog")) {
    dialog.onclose = () => !dialog.open && address.current().dialog === dialog.id && address.closeDialog();
  }
  byId("setup-form").onsubmit = deal;
  byId("record-file").onchange = ({ target }) => {
    if (target.files.length) openRecord(target.files[0]);
    target.value = "";
  };
}

function connectTable() {
  const step = (by) => () => shown.review?.jump(shown.review.at + by);
  byId("table").onclick = ({ target, detail }) => target.dataset.action && shown.live?.choose(Number(target.dataset.action), detail > 1);
  byId("to-match").onclick = () => address.go(lastMatch);
  byId("pause").onclick = byId("run").onclick = () => (shown.live ?? shown.review)?.togglePause();
  byId("retry").onclick = () => shown.live.goOn();
  byId("download").onclick = download;
  byId("review-match").onclick = reviewMatch;
  byId("back").onclick = step(-1);
  byId("forward").onclick = step(1);
  byId("next-mistake").onclick = () => shown.review?.toNextMistake();
  byId("match-number").onchange = () => shown.review?.pickMatch();
  byId("position").oninput = ({ target }) => shown.review?.jump(Number(target.value));
  document.onkeydown = (pressed) => onKey(pressed, shown);
  remember("speed", "value");
  remember("auto", "checked", () => shown.live?.run());
  remember("coach-on", "checked", () => document.body.classList.toggle("no-coach", !byId("coach-on").checked));
}

connectDialogs();
connectTable();
address.listen(route);
otherTabs.onmessage = ({ data }) => shown.live?.hear(data);
onpagehide = () => shown.live?.handOver();
document.onvisibilitychange = () => document.hidden || check();
connection.onChange = async () => {
  shown.live?.show();
  if (connection.isUp) await loadOptions();
  if (connection.isUp && options) setup.preview();
};
await loadOptions();
if (location.hash) route();
else address.go("?new", true);
while (true) {
  await wait(CHECK_MILLISECONDS);
  if (!document.hidden) await check();
}
