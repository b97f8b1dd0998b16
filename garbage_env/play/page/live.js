// A match in play. The server holds it; the address holds its id, so a reload keeps it.

import { call } from "./api.js";
import * as coach from "./coach.js";
import { byId, pace, showProblem, wait } from "./dom.js";
import * as scene from "./scene.js";

// The second click of a double click must not land on the next turn.
const DOUBLE_CLICK_MILLISECONDS = 500;

export class LiveMatch {
  open = true;
  busy = false;
  paused = false;
  movedAt = -Infinity;

  constructor(id, state) {
    this.id = id;
    this.path = `matches/${encodeURIComponent(id)}`;
    scene.seatPlayers(state.names, state.you);
    coach.setLog(state.log);
    coach.showMistake();
    byId("download").href = `api/${this.path}/record`;
    byId("after-match").hidden = false;
    byId("stepper").hidden = true;
    byId("pause").textContent = "Pause";
    this.show(state);
    this.carryOn();
  }

  show(state) {
    this.state = state;
    const actions = state.actions.map(({ action }) => action);
    scene.draw(state.view);
    scene.offer(actions);
    coach.showChances(state.names, state.chances, state.exact);
    coach.showCosts(state.actions);
    coach.showResult(state.names, state.view, state.splits, state.you);
    byId("watching").hidden = state.view.over || (state.you !== null && !this.paused);
    if (actions[0] >= scene.FIRST_SLOT) byId("prompt").textContent = "A star! Pick a slot for it.";
    else if (actions.includes(scene.TAKE)) byId("prompt").textContent = "Take the discard, or draw a card.";
    else byId("prompt").textContent = actions.length ? "Draw a card from the stock." : "";
    if (state.view.over) byId("result-title").focus();
  }

  /** Make the next move if it needs no decision from the human. */
  async carryOn() {
    if (!pace()) await wait(0);
    const { actions, view } = this.state;
    if (!this.open || this.busy || this.paused || view.over) return;
    if (!actions.length) this.send(null);
    else if (actions.length === 1 && byId("auto").checked) this.send(actions[0].action);
  }

  choose(action, isRepeatClick) {
    if (isRepeatClick && performance.now() - this.movedAt < DOUBLE_CLICK_MILLISECONDS) return;
    if (this.busy || !this.state.actions.some((offered) => offered.action === action)) return;
    this.movedAt = performance.now();
    coach.showMistake();
    this.send(action);
  }

  togglePause() {
    this.paused = !this.paused;
    byId("pause").textContent = this.paused ? "Go on" : "Pause";
    this.carryOn();
  }

  async send(action) {
    this.busy = true;
    scene.offer([]);
    coach.showCosts([]);
    let state = this.state, problem = null;
    try {
      state = await this.request(action);
      problem = state.error;
      for (const step of state.steps ?? []) await this.tell(step);
    } catch (error) {
      problem = error.message;
    }
    this.busy = false;
    if (!this.open) return;
    showProblem(problem);
    if (problem && !this.paused) this.togglePause();
    if (!problem && action !== null) this.paused = false;
    this.show(state);
    this.carryOn();
  }

  async request(action) {
    try {
      return await call("POST", `${this.path}/moves`, { version: this.state.version, action });
    } catch (error) {
      if (error.status !== 409) throw error;
      const state = await call("GET", this.path); // Another tab has moved: catch up, play nothing.
      coach.setLog(state.log);
      return state;
    }
  }

  async tell(step) {
    const { names, exact, you } = this.state;
    if (this.open && step.mistake && (you ?? step.seat) === step.seat) coach.showMistake(names[step.seat], step.mistake);
    for (const event of step.events) {
      if (this.open) await scene.animate(event, () => this.open);
      if (this.open) coach.addToLog(event.text);
    }
    if (this.open) coach.showChances(names, step.chances, exact);
  }
}
