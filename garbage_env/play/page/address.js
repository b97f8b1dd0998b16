// The address of each view: #MATCH, or #record/RECORD/MATCH/CARD. ?new or ?help adds a dialog.

const SETTLE_MILLISECONDS = 250; // Browsers drop changes of address that come too fast.
let timer = null, unwritten = null, onChange;

export function current() {
  const [view, dialog] = location.hash.slice(1).split("?");
  const [first, record, match, card] = view.split("/");
  if (first !== "record" || !record) return { view, dialog, live: view };
  return { view, dialog, record, match: Number(match || 1), card: Math.trunc(card) || 0 };
}

export const ofRecord = (record, match, card = 0) => `record/${record}/${match}/${card}`;

const write = (method, address, state = null) => history[method](state, "", address ? `#${address}` : location.pathname);

function flush() {
  if (unwritten !== null) write("replaceState", unwritten);
  unwritten = null;
}

/** Note a new place within the view that is shown. */
export function keepPlace(address) {
  unwritten = address;
  if (timer !== null) return;
  flush();
  timer = setTimeout(() => {
    timer = null;
    if (unwritten !== null) keepPlace(unwritten);
  }, SETTLE_MILLISECONDS);
}

/** Show another view. It takes the place of an open dialog in the history. */
export function go(address, replaces = Boolean(current().dialog)) {
  flush();
  write(replaces || address === current().view ? "replaceState" : "pushState", address);
  onChange();
}

export function open(dialog) {
  flush();
  write("pushState", `${current().view}?${dialog}`, "dialog");
  onChange();
}

export function closeDialog() {
  if (history.state === "dialog") history.back();
  else go(current().view);
}

export function listen(listener) {
  onChange = listener;
  addEventListener("popstate", () => {
    unwritten = null;
    listener();
  });
}
