// A match in play. The server holds it, and its pause; this page shows it a card at a time.

import * as address from "./address.js";
import { ask, call, connection } from "./api.js";
import * as coach from "./coach.js";
import { byId, openDialog } from "./dom.js";
import * as notices from "./notices.js";
import * as scene from "./scene.js";

// The second click of a double click must not land on the next turn.
const DOUBLE_CLICK_MILLISECONDS = 500;
export const CLOSED = "This match is no longer open: it was closed, or the server was restarted.";
export const otherTabs = new BroadcastChannel("matches");

export class LiveMatch {
  isShown = true;
  isClosed = false;
  isStuck = false; // After a failure, until someone tries again.
  isBusy = false;
  follows = false; // Another tab is playing the match, so this one asks no bot to move.
  mayHaveMoved = false; // A move of this tab's may have been played, with no answer.
  untold = []; // The events of the last step that are still to show.
  mistakeSeat = null;
  movedAt = -Infinity;
  pausing = Promise.resolve();
  pausesAsked = 0;
  pausesAnswered = 0;

  static path = (id) => `matches/${encodeURIComponent(id)}`;

  constructor(id, state) {
    this.id = id;
    this.path = LiveMatch.path(id);
    this.isPaused = state.paused;
    coach.showRules(state);
    this.jumpTo(state);
    this.run();
  }

  leave() {
    this.isShown = false;
    this.handOver();
  }

  handOver() {
    if (!this.follows) otherTabs.postMessage({ id: this.id, hasLeft: true });
  }

  /** Another tab has paused a match, gone on with it, or stopped playing it. */
  async hear({ id, hasLeft }) {
    if (id !== this.id) return;
    await this.check();
    if (hasLeft && this.follows && this.isShown && !this.isClosed) this.lead();
  }

  get mayPlay() {
    return this.isShown && connection.isUp && !(this.isPaused || this.isClosed || this.isStuck);
  }

  get actions() {
    const waits = this.mayPlay && !this.isBusy && !this.untold.length;
    return waits ? this.state.actions.map(({ action }) => action) : [];
  }

  get waitingFor() {
    const { labels, view, actions } = this.state;
    return `Waiting for ${actions.length ? "the server" : labels[view.to_move]}…`;
  }

  jumpTo(state) {
    const at = state.held ?? state;
    this.state = state;
    this.untold = [...(state.held?.events ?? [])];
    this.mayHaveMoved = state.thinking;
    scene.seatPlayers(state, at.you);
    scene.draw(at.view);
    coach.setLog(state.log.slice(0, state.log.length - this.untold.length));
    coach.showChances(state, at.chances);
    this.remark(null);
  }

  remark(step) {
    this.mistakeSeat = step?.seat;
    coach.showMistake(this.state.labels[step?.seat], step?.mistake);
  }

  get prompt() {
    const { actions } = this;
    if (this.isPaused && !this.isClosed) return "Paused.";
    if (actions[0] >= scene.FIRST_SLOT) return "A wild! Pick a slot for it.";
    if (actions.includes(scene.TAKE)) return "Take the discard, or draw a card.";
    return actions.length ? "Draw a card from the stock." : "";
  }

  show() {
    if (!this.isShown) return;
    const { state, actions } = this, isSettled = !this.isBusy && !this.untold.length;
    const isOver = isSettled && state.view.over, wasOver = !byId("result").hidden;
    if (isSettled) this.settle();
    if (!this.isBusy || this.isPaused) scene.say(isOver ? "" : this.prompt);
    scene.offer(actions);
    coach.showCosts(actions.length ? state.actions : []);
    coach.showResult(state, isOver ? state.view : null);
    byId("pause").textContent = this.isPaused ? "Go on" : "Pause";
    byId("pause").classList.toggle("primary", this.isPaused);
    byId("pause").disabled = this.isClosed || !connection.isUp;
    byId("pause").hidden = isOver;
    byId("again").hidden = byId("review-match").hidden = !isOver;
    if (isOver && !wasOver) byId("result-title").focus({ preventScroll: true });
    if (this.isBusy) return;
    if (state.thinking && this.mayPlay) notices.show("waiting", this.waitingFor, { calm: true });
    else notices.clear("waiting");
  }

  /** The move that needs no decision: null for a bot's, and undefined if there is none. */
  get ownMove() {
    const { actions, view, thinking } = this.state;
    if (view.over || thinking || this.follows) return undefined;
    if (!actions.length) return null;
    return actions.length === 1 && byId("auto").checked ? actions[0].action : undefined;
  }

  /** Play `chosen`, if given, and go on for as long as nobody has to decide. */
  async run(chosen) {
    if (this.isBusy) return this.show();
    const goesOn = () => this.mayPlay && !openDialog() && (this.untold.length || (chosen ?? this.ownMove) !== undefined);
    this.isBusy = Boolean(goesOn());
    this.show();
    if (!this.isBusy) return;
    while (goesOn()) {
      if (this.untold.length) await this.tellNext();
      else await this.send(chosen ?? this.ownMove);
      chosen = undefined;
    }
    this.isBusy = false;
    if (this.isPaused && this.untold.length) this.tellPause();
    this.show();
  }

  async tellNext() {
    const event = this.untold[0];
    await scene.move(event);
    if (!this.isShown) return;
    this.untold.shift();
    scene.draw(event.view);
    scene.say(this.isPaused ? "Paused." : event.text);
    coach.addToLog(event.text);
    if (event.kind === "deal" || event.view.over) this.remark(null);
    if (!this.untold.length) coach.showChances(this.state, this.state.chances);
    if (!this.isPaused) await scene.linger(event);
  }

  /** Bring the cards of the person whose turn it is to the front. */
  settle() {
    if (!scene.isNearest(this.state.you)) scene.seatPlayers(this.state, this.state.you);
    scene.draw(this.state.view);
  }

  async send(action) {
    const move = { version: this.state.version, action, most_steps: 1 };
    this.settle();
    try {
      await this.pausing;
      const answer = call("POST", `${this.path}/moves`, move);
      const state = await notices.during("waiting", this.waitingFor, answer, () => this.isShown);
      const [step] = state.steps;
      [this.state, this.mayHaveMoved] = [state, false];
      this.untold = step?.events ?? [];
      if (step && this.isShown) this.coachOn(step);
      if (state.error) this.fail(new Error(`The match cannot go on: ${state.error}.`));
    } catch (error) {
      this.mayHaveMoved = error.isUnanswered;
      if (error.status === 409) await this.catchUp(true);
      else this.fail(error);
    }
  }

  /** A remark stays until its player's next turn. With people at the table, it is only for them. */
  coachOn(step) {
    const { humans } = this.state, beginsTurn = step.events[0].kind !== "place";
    if (step.mistake && (!humans.length || humans.includes(step.seat))) this.remark(step);
    else if (beginsTurn && step.seat === this.mistakeSeat) this.remark(null);
  }

  fail(error) {
    if (error.isUnanswered || !this.isShown) return;
    if (error.status === 404) {
      this.isClosed = true;
      notices.show("match", CLOSED, { button: ["New game", () => address.open("new")] });
    } else {
      this.isStuck = true;
      notices.show("match", error.message, { button: ["Try again", () => this.goOn()] });
    }
  }

  goOn() {
    if (this.isPaused) this.togglePause();
    else this.lead();
  }

  lead(action) {
    this.follows = this.isStuck = false;
    notices.clear("match");
    this.run(action);
  }

  /** Take in what other tabs have done. While this one plays, it heeds only a pause. */
  async catchUp(wasRefused, signal) {
    const pauses = this.pausesAnswered;
    let state;
    try {
      state = await call("GET", this.path, undefined, signal);
    } catch (error) {
      return this.fail(error);
    }
    if (!this.isShown || state.version < this.state.version) return;
    if (pauses === this.pausesAsked && state.paused !== this.isPaused) {
      this.isPaused = state.paused;
      if (!state.paused) this.follow("This match goes on in another tab.");
    }
    if (this.isBusy && !wasRefused) return;
    if (state.version === this.state.version) {
      this.state = state;
      return;
    }
    if (!this.mayHaveMoved) this.follow("This match has moved on in another tab.");
    this.jumpTo(state);
    if (state.view.over) notices.clear("match");
  }

  follow(words) {
    [this.follows, this.isStuck] = [true, false];
    notices.show("match", words, { calm: true, button: ["Play here", () => this.goOn()] });
  }

  async check(signal) {
    await this.catchUp(false, signal);
    this.run();
  }

  choose(action, isRepeatClick) {
    if (isRepeatClick && performance.now() - this.movedAt < DOUBLE_CLICK_MILLISECONDS) return;
    if (this.actions.includes(action)) {
      this.movedAt = performance.now();
      this.lead(action);
    } else if (this.actions.length) scene.say(`Not that one. ${this.prompt}`);
    else if (this.isPaused) scene.say('Paused. Press "Go on" first.');
    else if (this.mayPlay && this.state.humans.length) {
      scene.say(this.state.view.over && !this.isBusy ? "The match is over." : "Wait until a card glows.");
    }
  }

  togglePause() {
    if (byId("pause").disabled || byId("pause").hidden) return;
    this.isPaused = !this.isPaused;
    this.tellPause();
    scene.say("");
    if (this.isPaused) this.show();
    else this.lead();
  }

  tellPause() {
    const pause = { paused: this.isPaused, version: this.state.version, untold: this.untold.length };
    this.pausesAsked++;
    this.pausing = this.pausing.then(async () => {
      await call("POST", `${this.path}/pause`, pause).catch((error) => this.fail(error));
      this.pausesAnswered++;
      otherTabs.postMessage({ id: this.id });
    });
    return this.pausing;
  }

  /** The finished match as a file, or null with a notice that starts with `failure`. */
  async record(failure) {
    try {
      const file = new File([await ask("GET", `${this.path}/record`)], "garbage-match.jsonl");
      notices.clear("file");
      return file;
    } catch (error) {
      notices.show("file", `${failure} ${error.status === 404 ? CLOSED : error.message}`);
      return null;
    }
  }
}
