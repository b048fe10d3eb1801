// The page's one state. Views only read it, and everything else changes it through `update`.

import { recall, remember } from "./storage.js";

// What the person has typed, ticked or opened for the row in view.
export const EMPTY_DRAFT = { text: "", sentText: "", highlight: null, note: "", noteKey: null, isNoteOpen: false, question: null, guess: null, ticked: null, cells: null };

// A name in the address beats a remembered one. It is then taken out, so that the address can be shared.
function startingName() {
  const address = new URL(location);
  const name = address.searchParams.get("name");
  if (!name) return recall("name");
  remember("name", name);
  address.searchParams.delete("name");
  history.replaceState(null, "", address);
  return name;
}

export const state = {
  name: startingName(),
  isNaming: false,
  // "up", "lost", or "restarted" if the server has a new token.
  connection: "up",
  overview: null,
  // The screen, the fields of its address, and the journal's latest step when the person came to it.
  screen: "label",
  params: {},
  enteredAt: 0,
  // The row in view: undefined while it is being fetched, and null if there is none.
  card: undefined,
  // No answer is taken before this time, so that none is given to a row unseen.
  readyAt: 0,
  draft: EMPTY_DRAFT,
  // Whether answers are typed. Once they are, they stay so, lest the rest of a word should run as commands.
  isTyping: false,
  queue: [],
  isSlow: false,
  message: null,
  dialog: null,
  list: null,
  // The pictures of the grid, and the rows that the person has left out of earlier ones.
  grid: null,
  passed: [],
  // These outlast a look at another screen, and an undo: the class that was last shown, and each corrected row's own.
  gridLabel: null,
  corrections: {},
  progress: null,
  downloads: {},
  classRows: {},
  guide: "",
};

let draw = () => {};

export function onChange(listener) {
  draw = listener;
  draw();
}

export function update(changes) {
  Object.assign(state, changes);
  draw();
}

export const editDraft = (changes) => update({ draft: { ...state.draft, ...changes } });

// A message stays until the person does something else. Its tone is "plain", "good" or "bad".
export const say = (words, tone = "plain") => update({ message: words ? { words, tone } : null });
