// Calls to the server, and whether it answers. A refusal is an Error with its status and fields.

import * as notices from "./notices.js";

const GONE = "The server does not answer. Is garbage serve still running? This page keeps trying.";
const BACK_MILLISECONDS = 4000, SILENCE_MILLISECONDS = 15_000;

export const connection = { isUp: true, onChange() {} };

function noteConnection(isUp) {
  if (isUp === connection.isUp) return;
  connection.isUp = isUp;
  notices.show("server", isUp ? "The server is back." : GONE, { calm: isUp });
  if (isUp) setTimeout(() => connection.isUp && notices.clear("server"), BACK_MILLISECONDS);
  connection.onChange();
}

/** A signal for a call that the server answers at once, if it is there. */
export const untilSilence = () => AbortSignal.timeout(SILENCE_MILLISECONDS);

const isReadable = (file) => file.slice(0, 1).arrayBuffer().then(() => true, () => false);

/** The answer's text. `body` is data for JSON, or a file. */
export async function ask(method, path, body, signal) {
  const isFile = body instanceof Blob;
  let response, text;
  try {
    response = await fetch(`api/${path}`, { method, signal, body: isFile ? body : JSON.stringify(body) });
    text = await response.text();
  } catch {
    if (isFile && !(await isReadable(body))) {
      throw new Error(`${body.name} has changed or moved since you chose it. Open it again.`);
    }
    noteConnection(false);
    throw Object.assign(new Error("The server did not answer."), { isUnanswered: true });
  }
  noteConnection(true);
  if (response.ok) return text;
  const isOurs = response.headers.get("content-type") === "application/json";
  const refusal = isOurs ? JSON.parse(text) : { error: `The server failed, with code ${response.status}.` };
  throw Object.assign(new Error(refusal.error), refusal, { status: response.status });
}

export const call = async (...request) => JSON.parse(await ask(...request));
