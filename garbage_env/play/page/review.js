// Steps through a recorded match, which the server has turned into events.

import * as coach from "./coach.js";
import { byId, wait } from "./dom.js";
import * as scene from "./scene.js";

export class Review {
  open = true;
  at = 0;
  running = false;

  constructor(file, number, story) {
    this.file = file;
    this.story = story;
    this.frames = [{ view: story.view, chances: story.chances, text: "The cards are dealt." }];
    for (const { events, chances, mistake } of story.steps) {
      const before = this.frames.at(-1).chances;
      events.forEach((event, index) => this.frames.push({
        ...event,
        mistake: index === 0 ? mistake : null,
        chances: index === events.length - 1 ? chances : before,
      }));
    }
    scene.seatPlayers(story.names, null);
    coach.showCosts([]);
    byId("stepper").hidden = false;
    byId("watching").hidden = byId("after-match").hidden = true;
    byId("position").max = this.last;
    Object.assign(byId("match-number"), { max: story.matches, value: number });
    byId("match-count").textContent = `of ${story.matches}`;
    this.stop();
    this.goTo(0);
  }

  get last() {
    return this.frames.length - 1;
  }

  get nextMistake() {
    return this.frames.findIndex((frame, index) => index > this.at && frame.mistake);
  }

  goTo(index) {
    this.at = Math.min(Math.max(index, 0), this.last);
    const frame = this.frames[this.at], { names, exact, splits } = this.story;
    scene.draw(frame.view);
    coach.showChances(names, frame.chances, exact);
    coach.showMistake(names[frame.seat], frame.mistake);
    coach.setLog(this.frames.slice(0, this.at + 1).map(({ text }) => text));
    coach.showResult(names, frame.view, this.at === this.last ? splits : null, null);
    byId("prompt").textContent = frame.text;
    byId("position").value = this.at;
    byId("next-mistake").disabled = this.nextMistake < 0;
  }

  jump(index) {
    this.stop();
    this.goTo(index);
  }

  stop() {
    this.running = false;
    byId("run").textContent = "Play";
  }

  async toggleRun() {
    if (this.running) return this.stop();
    const run = (this.running = Symbol());
    const isCurrent = () => this.open && this.running === run;
    byId("run").textContent = "Pause";
    while (isCurrent() && this.at < this.last) {
      await scene.animate(this.frames[this.at + 1], isCurrent);
      if (isCurrent()) this.goTo(this.at + 1);
      await wait(0);
    }
    if (isCurrent()) this.stop();
  }
}
