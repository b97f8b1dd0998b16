// Draws the views and events that the server sends. It decides nothing about the game.

import { byId, element, likesMotion, pace, wait } from "./dom.js";

export const DRAW = 0, TAKE = 1, FIRST_SLOT = 2;
const SLOTS = 10;
const SPOKEN = { down: "face down", empty: "empty", W: "wild star", G: "garbage" };

let seats = [];
let ownSeat = null;

function paint(card, face, label, backText = "") {
  const isNumber = typeof face === "number";
  card.dataset.face = face;
  card.textContent = isNumber ? face : face === "down" ? backText : "";
  card.style.setProperty("--hue", isNumber ? face * 137 : 0);
  card.setAttribute("aria-label", `${label}: ${SPOKEN[face] ?? face}`);
}

function makeSeat(name, isOwn) {
  const slots = Array.from({ length: SLOTS }, (_, index) => {
    const card = element(isOwn ? "button" : "div", "card");
    if (isOwn) card.dataset.action = FIRST_SLOT + index;
    else card.setAttribute("role", "img");
    return card;
  });
  const size = element("span", "size");
  const title = element("h3", "", element("span", "name", name), size);
  const box = element("section", "seat", title, element("div", "slots", ...slots));
  box.setAttribute("aria-label", name);
  return { box, slots, size };
}

/** Lay the table, with the human (or else seat 0) nearest and the rest in the order of play. */
export function seatPlayers(names, you) {
  ownSeat = you;
  seats = names.map((name, seat) => makeSeat(name, seat === you));
  const [nearest, ...others] = seats.map((_, step) => seats[((you ?? 0) + step) % seats.length].box);
  byId("own").replaceChildren(nearest);
  byId("others").replaceChildren(...others);
  byId("stock").dataset.action = DRAW;
  byId("discard").dataset.action = TAKE;
  byId("game").hidden = false;
  offer([]);
}

export function draw(view) {
  view.tableaus.forEach((tableau, index) => {
    const seat = seats[index];
    seat.box.classList.toggle("moving", index === view.to_move);
    seat.size.textContent = `${tableau.length} card${tableau.length > 1 ? "s" : ""}`;
    seat.slots.forEach((card, slot) => {
      card.hidden = slot >= tableau.length;
      paint(card, tableau[slot] ?? "down", `Slot ${slot + 1}`, slot + 1);
    });
  });
  paint(byId("stock"), view.stock === 0 ? "empty" : "down", "Draw from the stock");
  paint(byId("discard"), view.discard ?? "empty", "Take the discard");
  paint(byId("hand"), view.hand ?? "empty", "In hand");
  byId("stock-label").textContent = view.stock === null ? "Stock" : `Stock ${view.stock}`;
  byId("round").textContent = `Round ${view.round}`;
  byId("headline").textContent = view.headline + (view.winner === null ? "" : "!");
}

/** Light up the cards that stand for these actions. The others keep their focus, but do nothing. */
export function offer(actions) {
  for (const button of document.querySelectorAll("[data-action]")) {
    const playable = actions.includes(Number(button.dataset.action));
    button.classList.toggle("playable", playable);
    button.setAttribute("aria-disabled", !playable);
  }
}

async function fly(face, from, to) {
  if (!likesMotion()) return wait(pace());
  const ghost = element("div", "card ghost");
  paint(ghost, face, "");
  ghost.setAttribute("aria-hidden", "true");
  const place = (card) => {
    const { left, top, width } = card.getBoundingClientRect();
    return { left: `${left}px`, top: `${top}px`, width: `${width}px`, fontSize: getComputedStyle(card).fontSize };
  };
  document.body.append(ghost);
  ghost.animate([place(from), place(to)], { duration: pace(), easing: "ease-in-out", fill: "both" });
  await wait(pace());
  ghost.remove();
}

/** Move an event's card, then show the table after it. `isCurrent` says if it is still wanted. */
export async function animate(event, isCurrent) {
  const hand = byId("hand"), discard = byId("discard");
  const route = {
    draw: [byId("stock"), hand],
    take: [discard, hand],
    place: [hand, seats[event.seat].slots[event.slot - 1]],
    discard: [hand, discard],
    finish: [hand, discard],
  }[event.kind];
  if (pace() && route) {
    if (route[0] === hand) paint(hand, "empty", "In hand");
    await fly(event.kind === "draw" ? "down" : event.card, ...route);
  }
  if (!isCurrent()) return;
  draw(event.view);
  byId("prompt").textContent = event.text;
  if (!pace()) return;
  if (event.kind === "finish" && event.seat === ownSeat) celebrate();
  await wait(pace() * (event.kind === "finish" ? 4 : 0.7));
}

function celebrate() {
  if (!likesMotion()) return;
  for (let count = 0; count < 24; count++) {
    const star = element("div", "confetti");
    star.style.left = `${Math.random() * 90}vw`;
    document.body.append(star);
    const fall = { transform: `translateY(110vh) rotate(${Math.random() * 720 - 360}deg)` };
    star.animate([fall], { duration: 1200 + Math.random() * 1400, easing: "ease-in" }).onfinish = () => star.remove();
  }
}
