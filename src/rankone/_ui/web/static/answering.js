// Giving an answer, and taking one back.

import { changeParams, load, showNext } from "./loading.js";
import { enqueue } from "./queue.js";
import { perform, Refusal } from "./server.js";
import { editDraft, EMPTY_DRAFT, say, state, update } from "./state.js";
import { counted } from "./view.js";

// A second press within this time is a bounce of the first.
const BOUNCE_MS = 300;

// Say whether a press may count. If it may not, the person is told.
export function isDeliberate() {
  if (state.queue.length > 0 && state.isSlow) {
    say("That press was not taken, since your last answer is still being sent.", "bad");
  } else if (state.queue.length > 0 || performance.now() < state.readyAt) {
    say("That press came too soon, and was not taken.");
  } else {
    state.readyAt = performance.now() + BOUNCE_MS;
    return true;
  }
  return false;
}

export const isSettling = () => state.screen === "review" && ["disputed", "doubted"].includes(state.params.list);

// A label of null skips the row, and "" clears it.
export function answer(label, { isNewClass = false } = {}) {
  if (!state.card) return say("That was not taken, since no row is shown yet.");
  if (!isDeliberate()) return;
  const { key, row, shownAt, label: seen } = state.card;
  const { note, text } = state.draft;
  update({ message: null, draft: { ...state.draft, text: "", highlight: null, question: null, sentText: text } });
  const wantsNext = state.screen === "label";
  enqueue(row, { name: state.name, key, shownAt, seen, label, note, isNewClass, settles: isSettling(), wantsNext });
}

export function describe({ row, fields: { label, answers } }) {
  if (answers) return `${counted(answers.length, "label")} from the grid`;
  return label ? `'${label}' for row ${row}` : `${label === null ? "the skip" : "the clearing"} of row ${row}`;
}

export function whenSettled(sent, outcome) {
  const isInView = !sent.fields.answers && state.card?.key === sent.fields.key && !sent.isRecovered;
  if (outcome instanceof Refusal) return whenRefused(sent, outcome, isInView);
  const endsSample = isInView && state.card.reason === "random sample" && !state.overview.sampleLeft && state.overview.aim !== "count";
  const good = endsSample ? "The random sample is complete. Progress has the result." : sent.isRecovered && `Sent ${describe(sent)}, which had been waiting.`;
  const message = outcome.warning ? { words: outcome.warning, tone: "bad" } : good && { words: good, tone: "good" };
  update({ message: message || (state.message?.tone === "plain" ? state.message : null) });
  if (!isInView) return void load();
  // Whatever has been typed meanwhile is meant for the next row.
  if (state.screen === "label") return showNext(outcome, { ...EMPTY_DRAFT, text: state.draft.text });
  update({ draft: EMPTY_DRAFT });
  moveOn();
}

function whenRefused(sent, refusal, isInView) {
  const { choices, newClass, isOutdated } = refusal.facts;
  if (isInView && choices) {
    return editDraft({ text: state.draft.sentText, question: { words: refusal.message, choices, newClass } });
  }
  say(`Not saved: ${describe(sent)}. ${refusal.message}`, "bad");
  if (isInView && !isOutdated) editDraft({ text: state.draft.sentText });
  else load();
}

// Leave an opened row: for the next one in Review, and else for the list.
export function moveOn() {
  const keys = state.list?.keys ?? [];
  const row = keys.includes(state.params.row) ? keys[keys.indexOf(state.params.row) + 1] : null;
  changeParams({ row }, { replaces: true, message: state.message });
}

// Find the step that this screen shows, which is the only one that its Undo takes back.
export function lastStep() {
  const { screen, overview, enteredAt } = state;
  const usual = { label: "label", grid: "label", review: "review", classes: "classes" }[screen];
  const steps = Object.entries(overview.last).filter(([, last]) => last).map(([kind, last]) => ({ kind, ...last }));
  const shown = steps.filter(({ kind, step }) => kind === usual || (kind !== "classes" && screen !== "label" && step > enteredAt));
  return shown.sort((one, other) => other.step - one.step)[0];
}

export function undo(last, isConfirmed = false) {
  if (last.rows > 1 && !isConfirmed) {
    const action = () => undo(last, true);
    return update({ dialog: { kind: "confirm", title: `Take back ${counted(last.rows, "row")}?`, words: last.words, yes: "Take them back", action } });
  }
  if (state.connection !== "up") return say("Nothing was taken back, since rankone cannot be reached.", "bad");
  if (isDeliberate()) takeBack(last);
}

async function takeBack({ kind, step, rows }) {
  const { screen } = state;
  const reply = await perform(kind === "classes" ? "undo_class_edit" : "undo", { kind, step, wantsNext: screen === "label" });
  if (!reply || screen !== state.screen) return;
  const draft = { ...EMPTY_DRAFT, note: reply.note ?? "", isNoteOpen: Boolean(reply.note) };
  if (screen === "label") showNext(reply, reply.card?.key === reply.key ? draft : EMPTY_DRAFT);
  else if (screen === "review" && rows === 1) changeParams({ row: reply.key }, { replaces: Boolean(state.params.row), message: state.message });
  else load();
}
