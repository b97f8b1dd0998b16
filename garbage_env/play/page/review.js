// Steps through the matches of a record, which the server has turned into events.

import * as address from "./address.js";
import { call } from "./api.js";
import * as chart from "./chart.js";
import * as coach from "./coach.js";
import { all, byId, counted, element, fillList, ofSeat, openDialog, wait } from "./dom.js";
import * as notices from "./notices.js";
import * as scene from "./scene.js";

/** The table after each card. A frame has the number of the step to come, and its mistake. */
function framesOf(review) {
  const frames = [{ view: review.view, percents: review.percents, text: "The cards are dealt." }];
  review.steps.forEach(({ seat, events, percents, mistake, details }, index) => {
    const before = frames.at(-1), step = index + 1;
    before.step = step;
    before.mistake = details && { ...details, seat, step, text: mistake, at: frames.length - 1 };
    frames.push(...events.map((event) => ({ ...event, step, percents: before.percents })));
    frames.at(-1).percents = percents;
  });
  return frames;
}

export class Review {
  isShown = true;
  number = null;
  frames = []; // None while no match is on the table.
  at = 0;
  running = null;

  constructor(record) {
    this.record = record;
    byId("record-name").textContent = record.name;
    byId("match-number").max = record.matches;
    byId("match-count").textContent = `of ${record.matches.toLocaleString("en")}`;
  }

  leave() {
    this.isShown = false;
  }

  get last() {
    return this.frames.length - 1;
  }

  get recordPath() {
    return `records/${this.record.id}/matches/${this.number}/record`;
  }

  get nextMistake() {
    return this.frames.findIndex((frame, index) => index > this.at && frame.mistake);
  }

  async show(number, card) {
    if (Object.is(number, this.number) && this.frames.length) return this.jump(card);
    const loading = (this.loading = Symbol()), isWanted = () => this.isShown && this.loading === loading;
    [this.number, this.frames, this.running, this.retry] = [number, [], null, null];
    byId("match-number").value = number;
    scene.blank(`Opening match ${number}…`);
    this.showControls();
    try {
      const review = await call("GET", `records/${this.record.id}/matches/${number}`);
      if (isWanted()) this.lay(review, card);
    } catch (error) {
      if (!isWanted()) return;
      scene.blank(`Match ${number} could not be opened${error.isUnanswered ? "." : `: ${error.message}`}`);
      if (error.isUnanswered) this.retry = () => this.show(number, card);
    }
  }

  lay(review, card) {
    [this.review, this.frames] = [review, framesOf(review)];
    scene.seatPlayers(review);
    coach.showRules(review);
    coach.showResult(review, this.frames.at(-1).view);
    chart.draw([review.chances, ...review.steps.map(({ chances }) => chances)], (step) => {
      const first = this.frames.findIndex((frame) => frame.step >= step);
      this.visit(first < 0 ? this.last : first);
    });
    fillList(byId("full-names"), review.names.map((name, seat) => `Seat ${seat + 1}: ${name}`));
    this.listMistakes();
    byId("position").max = this.last;
    this.jump(card);
  }

  listMistakes() {
    const { labels, exact, unclear } = this.review;
    const mistakes = this.frames.flatMap(({ mistake }) => mistake ?? []).sort((a, b) => b.cost - a.cost);
    const row = ({ at, step, kind, points }) => {
      const button = element("button", "", element("b", "", `${exact ? "" : "About "}${points}, step ${step}`), kind);
      button.dataset.at = at;
      button.onclick = () => this.visit(at);
      return element("li", "", button);
    };
    const lists = labels.flatMap((name, seat) => {
      const own = mistakes.filter((mistake) => mistake.seat === seat);
      const title = ofSeat(seat, element("h3", "dot", `${name}: ${counted(own.length, "mistake")}`));
      return [title, element("ol", "", ...own.map(row)), element("p", "quiet", unclear[seat] ?? "")];
    });
    byId("mistakes").replaceChildren(...lists);
  }

  showControls() {
    const isEmpty = !this.frames.length;
    byId("back").disabled = isEmpty || this.at === 0;
    byId("forward").disabled = isEmpty || this.at === this.last;
    byId("next-mistake").disabled = this.nextMistake < 0;
    byId("run").disabled = byId("position").disabled = isEmpty;
    byId("run").textContent = this.running ? "Pause" : "Play";
    byId("position").value = isEmpty ? 0 : this.at;
  }

  goTo(index) {
    this.at = Math.min(Math.max(index, 0), this.last);
    const { view, percents, mistake, step, text } = this.frames[this.at], { labels, steps } = this.review;
    scene.draw(view);
    scene.mark(mistake);
    scene.say(mistake ? "" : text);
    byId("round").textContent += `, step ${step} of ${steps.length}`;
    coach.showMistake(labels[mistake?.seat], mistake && `${mistake.text} ✗\u00a0played, ✓\u00a0best.`);
    coach.showChances(this.review, percents);
    coach.setLog(this.frames.slice(0, this.at + 1).map((frame) => frame.text));
    chart.moveCursor(step + (this.at === this.last));
    for (const button of all("#mistakes button")) button.setAttribute("aria-current", Number(button.dataset.at) === this.at);
    this.showControls();
    if (!address.current().dialog) address.keepPlace(address.ofRecord(this.record.id, this.number, this.at));
  }

  jump(index) {
    this.running = null;
    if (this.frames.length) this.goTo(index);
  }

  /** A jump from the side panels, which Back undoes. */
  visit(index) {
    address.go(address.ofRecord(this.record.id, this.number, index));
    scrollTo(0, 0);
  }

  toNextMistake() {
    if (this.nextMistake >= 0) this.jump(this.nextMistake);
  }

  pickMatch() {
    const box = byId("match-number"), { id, name, matches } = this.record;
    if (box.value && box.checkValidity()) return address.go(address.ofRecord(id, box.valueAsNumber));
    notices.show("file", `${name} has ${matches === 1 ? "only match 1" : `matches 1 to ${matches}`}.`);
    box.value = this.number;
  }

  async togglePause() {
    if (this.running || !this.frames.length) return this.jump(this.at);
    const run = (this.running = Symbol());
    const goesOn = () => this.isShown && this.running === run && !openDialog();
    this.goTo(this.at === this.last ? 0 : this.at);
    while (goesOn() && this.at < this.last) {
      const next = this.frames[this.at + 1];
      await scene.move(next);
      if (goesOn()) this.goTo(this.at + 1);
      await Promise.all([scene.linger(next), wait(0)]);
    }
    if (goesOn()) this.jump(this.at);
  }

  async check(signal) {
    try {
      await call("GET", `records/${this.record.id}`, undefined, signal);
      if (this.isShown) notices.clear("match");
      if (this.isShown) this.retry?.();
    } catch (error) {
      if (this.isShown && error.status === 404) sayRecordIsGone();
    }
  }
}

export function sayRecordIsGone() {
  const button = ["Open record", () => byId("record-file").click()];
  notices.show("match", 'The server no longer has this record. Open its file again, or press "Review" in its match.', { button });
}
