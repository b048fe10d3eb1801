// Speaking to rankone.

import { say, state, update } from "./state.js";
import { recall, remember } from "./storage.js";

// No reply came, so the request may or may not have been carried out.
export class Unreachable extends Error {}

// rankone has said no, and done nothing. `facts` is its reply.
export class Refusal extends Error {
  constructor(facts) {
    super(facts.error);
    this.facts = facts;
  }
}

let token = new URLSearchParams(location.search).get("token");
remember("token", token);

export const address = (path, query = {}) => `${path}?${new URLSearchParams({ ...query, token })}`;
export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

// After a restart, another tab may have been opened at the new address.
function takeNewerToken() {
  const newer = recall("token");
  if (!newer || newer === token) return;
  token = newer;
  history.replaceState(history.state, "", `?${new URLSearchParams({ token })}${location.hash}`);
}

export async function request(url, { seconds = 3600, read = "json", ...options } = {}) {
  let response, content;
  try {
    response = await fetch(url, { ...options, signal: AbortSignal.timeout(1000 * seconds) });
    content = await response[response.ok ? read : "text"]();
  } catch {
    update({ connection: "lost" });
    throw new Unreachable();
  }
  // The last three come from a proxy that cannot reach rankone.
  if ([403, 502, 503, 504].includes(response.status)) {
    takeNewerToken();
    update({ connection: response.status === 403 ? "restarted" : "lost" });
    throw new Unreachable();
  }
  if (state.connection !== "up") update({ connection: "up" });
  if (response.ok) return content;
  throw new Refusal(response.status === 409 ? JSON.parse(content) : { error: `rankone failed at that (${response.status}). Its terminal may say why.` });
}

export async function call(what, given = {}, seconds = undefined) {
  const fields = { name: state.name, ...given };
  const reply = await request(address(`api/${what}`), { method: "POST", body: JSON.stringify(fields), seconds });
  if (reply.overview && fields.name === state.name) takeOverview(reply.overview);
  return reply;
}

function takeOverview(overview) {
  const before = state.overview?.project === overview.project ? state.overview : null;
  // Replies can overtake each other.
  if (before && before.step > overview.step) return;
  const hasKeys = overview.classes.length > 1 && overview.classes.every((entry) => entry.key);
  update({ overview, isTyping: state.isTyping || !hasKeys });
}

// Do something that is not an answer, and say what came of it. Give the reply, or null if it failed.
export async function perform(what, given) {
  try {
    const reply = await call(what, given);
    say(reply.said, "good");
    return reply;
  } catch (failure) {
    sayFailure(failure);
    return null;
  }
}

export function sayFailure(failure) {
  if (failure instanceof Refusal) say(failure.message, "bad");
  else if (failure instanceof Unreachable) say("rankone did not reply to that. When it is back, look whether it was done.", "bad");
  else throw failure;
}
