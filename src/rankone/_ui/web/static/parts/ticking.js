// Ticking several labels for one row.

import { answer } from "../answering.js";
import { perform } from "../server.js";
import { editDraft, say, state } from "../state.js";

export const NONE = "(none)";

// List what is ticked: at first, whatever the row has. That no label applies is ticked as NONE.
export function ticked() {
  const parts = state.card?.parts;
  return state.draft.ticked ?? (parts?.length === 0 ? [NONE] : (parts ?? []));
}

export function setTicked(names) {
  editDraft({ ticked: names, text: "", highlight: null, question: null });
}

export function toggle(name) {
  if (!state.card || state.queue.length > 0) return say("That was not taken, since the next row is not shown yet.");
  const others = ticked().filter((other) => other !== name && other !== NONE && name !== NONE);
  say(null);
  setTicked(ticked().includes(name) ? others : [...others, name]);
}

// Enter alone never saves a row as having no label: it first ticks that.
export function confirm() {
  if (ticked().length > 0) return answer(ticked().join(";"));
  if (state.queue.length === 0 && performance.now() >= state.readyAt) toggle(NONE);
}

export async function addAndTick(name) {
  const { key } = state.card ?? {};
  if (!(await perform("edit_class", { verb: "add", label: name })) || state.card?.key !== key) return;
  const added = state.overview.classes.find((entry) => entry.name.toLowerCase() === name.toLowerCase());
  if (added) toggle(added.name);
}
