// Draws the views and events that the server sends. It decides nothing about the game.

import { all, byId, counted, element, likesMotion, ofSeat, pace, wait } from "./dom.js";

export const DRAW = 0, TAKE = 1, FIRST_SLOT = 2;
const ROW = 5, SHORT_NAME = 11;
const SPOKEN = { down: "face down", empty: "empty", W: "wild", G: "garbage" };

let seats = [], people = [], nearest = null;

function paint(card, face, label, backText = "") {
  const isNumber = typeof face === "number";
  card.dataset.face = face;
  card.textContent = isNumber ? face : face === "down" ? backText : "";
  card.style.setProperty("--hue", isNumber ? face * 137 : 0);
  card.setAttribute("aria-label", `${label}: ${SPOKEN[face] ?? face}`);
}

function makeSeat(name, seat, slotCount, isOwn) {
  const slots = Array.from({ length: slotCount }, (_, index) => {
    const card = element(isOwn ? "button" : "div", "card");
    if (isOwn) card.dataset.action = FIRST_SLOT + index;
    else card.setAttribute("role", "img");
    return card;
  });
  const size = element("span", "size");
  const title = element("h3", "", ofSeat(seat, element("span", "name dot", name)), size);
  const box = element("section", "seat", title, element("div", "slots", ...slots));
  box.classList.toggle("long-name", name.length > SHORT_NAME);
  box.setAttribute("aria-label", name);
  return { place: element("div", "place", box), box, slots, size };
}

/** Lay the table, with `you` (or else seat 0) nearest and the rest in the order of play. */
export function seatPlayers({ labels, rules, humans = [] }, you = null) {
  const slotCount = Math.max(...[rules.size].flat());
  [people, nearest] = [humans, you];
  seats = labels.map((name, seat) => makeSeat(name, seat, slotCount, seat === you));
  const [own, ...others] = seats.map((_, step) => seats[((you ?? 0) + step) % seats.length].place);
  const hadFocus = byId("own").contains(document.activeElement);
  byId("own").replaceChildren(own);
  byId("others").replaceChildren(...others);
  byId("table").style.setProperty("--columns", Math.min(slotCount, ROW));
  byId("table").style.setProperty("--rows", Math.ceil(slotCount / ROW));
  byId("stock").dataset.action = DRAW;
  byId("discard").dataset.action = TAKE;
  byId("stock").disabled = byId("discard").disabled = you === null;
  byId("game").classList.remove("blank");
  if (hadFocus) byId("stock").focus({ preventScroll: true });
  offer([]);
  mark(null);
}

export const isNearest = (seat) => seat === nearest;

/** Show these words in place of the cards. */
export function blank(words) {
  byId("blank").textContent = words;
  byId("game").classList.add("blank");
  offer([]);
}

export function draw(view) {
  view.tableaus.forEach((tableau, index) => {
    const seat = seats[index];
    seat.box.classList.toggle("moving", index === view.to_move);
    seat.size.textContent = counted(tableau.length, "card");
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
  byId("reminder").textContent = view.reminders[view.last_turn ? view.to_move : (nearest ?? view.to_move)];
}

export function say(words) {
  byId("prompt").textContent = words;
}

/** Light up the cards that stand for these actions. The others keep their focus. */
export function offer(actions) {
  for (const button of all("[data-action]")) {
    const playable = actions.includes(Number(button.dataset.action));
    button.classList.toggle("playable", playable);
    button.setAttribute("aria-disabled", !playable);
  }
}

/** Mark the card that a mistake chose, and the best one. Null takes the marks away. */
export function mark(mistake) {
  for (const card of all("[data-mark]")) delete card.dataset.mark;
  if (!mistake) return;
  const cards = [byId("stock"), byId("discard"), ...seats[mistake.seat].slots];
  cards[mistake.action].dataset.mark = "played";
  cards[mistake.best].dataset.mark = "best";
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

/** Move an event's card to where it is going. `draw` then shows the table after it. */
export async function move(event) {
  const hand = byId("hand"), discard = byId("discard");
  const route = {
    draw: [byId("stock"), hand],
    take: [discard, hand],
    place: [hand, seats[event.seat].slots[event.slot - 1]],
    discard: [hand, discard],
    finish: [hand, discard],
  }[event.kind];
  if (!pace() || !route) return;
  if (route[0] === hand) paint(hand, "empty", "In hand");
  await fly(event.kind === "draw" ? "down" : event.card, ...route);
}

/** Give the eye time for what an event has done. */
export async function linger(event) {
  if (!pace()) return;
  if (event.kind === "finish" && people.includes(event.seat)) celebrate();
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
