// A match in play. The server holds the table and its pause; this page asks for each card, and shows it.

import * as address from "./address.js";
import { call, connection, untilSilence } from "./api.js";
import * as coach from "./coach.js";
import { byId, keep, openDialog, recall } from "./dom.js";
import * as notices from "./notices.js";
import * as scene from "./scene.js";

// The second click of a double click must not land on the next turn.
const DOUBLE_CLICK_MILLISECONDS = 500;
export const CLOSED = "This match is no longer open: it was closed, or left for too long.";
const UNSAVED = "The server cannot save this match, so it will end if the server stops. The server's window says why.";
export const otherTabs = new BroadcastChannel("matches");

export class LiveMatch {
  isShown = true;
  isClosed = false;
  isStuck = false; // After a failure, until someone tries again.
  isBusy = false;
  follows = false; // Another tab is playing the match, so this one asks no bot to move.
  mayHaveMoved = false; // A move of this tab's may have been played, with no answer.
  movedAt = performance.now();
  wantsPause = null; // True or false, from a press of the button until the server has heard of it.
  asking = Promise.resolve();

  static path = (id) => `matches/${encodeURIComponent(id)}`;

  constructor(id, state) {
    this.id = id;
    this.path = LiveMatch.path(id);
    this.serverIsPaused = state.paused;
    coach.showRules(state);
    this.jumpTo(state);
    if (recall("unsentPause") === id) this.setPause(true);
    else this.run();
  }

  leave() {
    this.isShown = false;
    notices.clear("saving");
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

  get isPaused() {
    return this.wantsPause ?? this.serverIsPaused;
  }

  get mayPlay() {
    const isHeld = this.serverIsPaused || this.wantsPause !== null;
    return this.isShown && connection.isUp && !(isHeld || this.isClosed || this.isStuck);
  }

  get isSettled() {
    return !this.isBusy && !this.state.shown.cards_left;
  }

  get actions() {
    return this.mayPlay && this.isSettled ? this.state.actions.map(({ action }) => action) : [];
  }

  get waitingFor() {
    const { labels, view, actions, shown } = this.state;
    return `Waiting for ${actions.length || shown.cards_left ? "the server" : labels[view.to_move]}…`;
  }

  take(state) {
    if (!this.isShown) return;
    if (state.saved) notices.clear("saving");
    else if (this.state?.saved !== false) notices.show("saving", UNSAVED);
    this.state = state;
  }

  jumpTo(state) {
    this.take(state);
    this.mayHaveMoved = state.thinking;
    scene.seatPlayers(state, state.shown.you);
    this.draw();
  }

  draw() {
    const { labels, shown: { view, percents, remark, log } } = this.state;
    scene.draw(view);
    coach.setLog(log);
    coach.showChances(this.state, percents);
    coach.showMistake(labels[remark?.seat], remark?.mistake);
  }

  get prompt() {
    const { actions } = this;
    if (this.isPaused && !this.isClosed) return "Paused.";
    if (this.isStuck) return "The match has stopped.";
    if (actions[0] >= scene.FIRST_SLOT) return "A wild! Pick a slot for it.";
    if (actions.includes(scene.TAKE)) return "Take the discard, or draw a card.";
    return actions.length ? "Draw a card from the stock." : "";
  }

  show() {
    if (!this.isShown) return;
    const { state, actions } = this;
    const isOver = this.isSettled && state.view.over, wasOver = !byId("result").hidden;
    if (!this.isBusy) this.settle();
    if (!this.isBusy || this.isPaused) scene.say(isOver ? "" : this.prompt);
    scene.offer(actions);
    coach.showCosts(actions.length ? state.actions : []);
    coach.showResult(state, isOver ? state.view : null);
    byId("pause").textContent = this.isPaused ? "Go on" : "Pause";
    byId("pause").classList.toggle("primary", this.isPaused);
    byId("pause").disabled = this.isClosed;
    byId("pause").hidden = isOver;
    byId("retry").hidden = !this.isStuck || isOver;
    byId("again").hidden = byId("review-match").hidden = !isOver;
    if (isOver && !wasOver) byId("result-title").focus({ preventScroll: true });
    if (this.isBusy) return;
    if (state.thinking && this.mayPlay) notices.show("waiting", this.waitingFor, { calm: true });
    else notices.clear("waiting");
  }

  /** The move that needs no decision: null for a bot's or a step's next card, and undefined if there is none. */
  get ownMove() {
    const { actions, view, thinking, shown } = this.state;
    if (thinking || this.follows) return undefined;
    if (shown.cards_left) return null;
    if (view.over) return undefined;
    if (!actions.length) return null;
    return actions.length === 1 && byId("auto").checked ? actions[0].action : undefined;
  }

  /** Play `chosen`, if given, and go on for as long as nobody has to decide. */
  async run(chosen) {
    if (this.isBusy) return this.show();
    const goesOn = () => this.mayPlay && !openDialog() && (chosen ?? this.ownMove) !== undefined;
    this.isBusy = Boolean(goesOn());
    this.show();
    if (!this.isBusy) return;
    while (goesOn()) {
      await this.nextCard(chosen ?? this.ownMove);
      chosen = undefined;
    }
    this.isBusy = false;
    this.show();
  }

  /** Bring the cards of the person whose turn it is to the front. */
  settle() {
    const { you, view } = this.state.shown;
    if (!scene.isNearest(you)) scene.seatPlayers(this.state, you);
    scene.draw(view);
  }

  async nextCard(action) {
    const { card } = this.state.shown;
    let state;
    this.settle();
    try {
      const answer = call("POST", `${this.path}/cards`, { card, action });
      state = await notices.during("waiting", this.waitingFor, answer, () => this.isShown);
    } catch (error) {
      this.mayHaveMoved = error.isUnanswered;
      return error.status === 409 ? this.catchUp(true) : this.fail(error);
    }
    this.mayHaveMoved = false;
    this.take(state);
    if (state.error) this.fail(new Error(`The match cannot go on: ${state.error}.`));
    if (state.shown.card !== card && this.isShown) await this.tell(state.shown.event);
  }

  async tell(event) {
    await scene.move(event);
    if (!this.isShown) return;
    this.draw();
    scene.say(this.isPaused ? "Paused." : event.text);
    if (!this.isPaused) await scene.linger(event);
  }

  fail(error) {
    if (error.isUnanswered || !this.isShown) return;
    if (error.status === 404) {
      this.isClosed = true;
      notices.show("match", CLOSED, { button: ["New game", () => address.open("new")] });
    } else if (!this.isStuck) {
      this.isStuck = true;
      notices.show("match", error.message);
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

  /** One question at a time, so that no answer overtakes a later one. */
  catchUp(wasRefused) {
    return (this.asking = this.asking.then(() => this.askServer(wasRefused)));
  }

  /** Tell of a pause, and take in what other tabs have done. While this one plays, it heeds only a pause. */
  async askServer(wasRefused) {
    const { wantsPause: paused, state: before } = this;
    const request = paused === null ? ["GET", this.path, undefined] : ["POST", `${this.path}/pause`, { paused }];
    let state;
    try {
      state = await call(...request, untilSilence());
    } catch (error) {
      return this.fail(error);
    }
    if (paused !== null) otherTabs.postMessage({ id: this.id });
    if (!this.isShown) return;
    if (this.wantsPause === null && this.serverIsPaused && !state.paused) this.follow("This match goes on in another tab.");
    if (paused !== null && this.wantsPause === paused) keep("unsentPause", (this.wantsPause = null));
    this.serverIsPaused = state.paused;
    if ((this.isBusy && !wasRefused) || this.state !== before) return;
    if (state.shown.card === before.shown.card) return this.take(state);
    if (!this.mayHaveMoved && paused !== false) this.follow("This match has moved on in another tab.");
    this.jumpTo(state);
    if (state.shown.view.over) notices.clear("match");
  }

  follow(words) {
    [this.follows, this.isStuck] = [true, false];
    notices.show("match", words, { calm: true, button: ["Play here", () => this.goOn()] });
  }

  async check() {
    await this.catchUp(false);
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
    if (!byId("pause").disabled && !byId("pause").hidden) this.setPause(!this.isPaused);
  }

  setPause(paused) {
    this.wantsPause = paused;
    keep("unsentPause", paused ? this.id : null); // A reload may come before the server hears of it.
    this.check();
    scene.say("");
    if (this.isPaused) this.show();
    else this.lead();
  }

  get recordPath() {
    return `${this.path}/record`;
  }
}
