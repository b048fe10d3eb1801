// The one owner of the keyboard. A key presses the control in view that names it in `data-key`.
//
// Typing never runs a command. In a field, letters are text, and a command takes Alt as well (Control on a Mac, where
// Option makes letters). Elsewhere, a letter is a command only if no class starts with it and no other letter follows.
// Any other letter starts typing in the screen's main field, which has `data-typing`.

import { state } from "./state.js";
import { html } from "./view.js";

const IS_MAC = /Mac|iPhone|iPad/.test(navigator.platform);
const CHORD = IS_MAC ? "Ctrl" : "Alt";
const FOLLOWING_MS = 350;
const SLOW_TYPING_MS = 600;
// These letters save nothing, so they wait to see whether a word follows only if an answer could start so.
const HARMLESS = ["n", "o", "x"];
const NAMES = { enter: "↵", escape: "Esc" };

const layer = () => document.querySelector("dialog[open]") ?? document;
const controlFor = (key) => layer().querySelector(`[data-key="${CSS.escape(key)}"]:not(:disabled)`);
const mainField = () => layer().querySelector("[data-typing]");
const isAnswering = () => (state.screen === "label" ? state.card !== null : Boolean(state.params.row));

const startsClass = (key) => state.overview.classes.some((entry) => entry.name.toLowerCase().startsWith(key));
// A review takes any reason that is typed.
const mayStartAnswer = (key) => isAnswering() && (state.overview.isScreening || startsClass(key));

// N only opens a field, so it is safe even where a class starts with it.
function needsChord(key) {
  if (!/^[a-z]$/.test(key) || !isAnswering()) return false;
  return state.isTyping || (key !== "n" && startsClass(key));
}

export const keyName = (key) => (needsChord(key) ? `${CHORD} ` : "") + (NAMES[key] ?? key.toUpperCase());

export function Key({ name, children, ...more }) {
  return html`<button type="button" data-key=${name} ...${more}>${name && html`<kbd aria-hidden="true">${keyName(name)}</kbd>`}${children}</button>`;
}

// A letter that waits to see whether it starts a word.
let held = null;
let typedAt = -Infinity;
// The last letter that changed something.
let ran = { key: null, at: -Infinity };

function release() {
  const letter = held?.letter;
  clearTimeout(held?.timer);
  held = null;
  return letter;
}

function startTyping(start = "") {
  typedAt = performance.now();
  const field = mainField();
  if (!field) return;
  field.focus();
  if (!start) return;
  field.value += start;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

function press(event, control) {
  if (!control) return;
  event.preventDefault();
  if (!event.repeat) control.click();
}

function onEscape(event, field) {
  release();
  if (field?.value && field === mainField() && isAnswering()) {
    field.value = "";
    field.dispatchEvent(new Event("input", { bubbles: true }));
  } else if (controlFor("escape")) press(event, controlFor("escape"));
  else if (field && !(state.isTyping && isAnswering())) field.blur();
}

function onKeyInField(event, field, key) {
  const isIdle = field === mainField() && !field.value && (state.isTyping || !isAnswering());
  if (isIdle && (key === "?" || (/^\d$/.test(key) && isAnswering()))) press(event, controlFor(key));
}

function onKeyElsewhere(event, key) {
  const isCharacter = [...event.key].length === 1;
  if (held && (isCharacter || key === "enter")) {
    if (key === "enter") event.preventDefault();
    return startTyping(release());
  }
  if (key === "enter") return event.target.matches("a:not([aria-current]), button, summary") || press(event, controlFor(key));
  if (key === "dead" || key === "process") return startTyping();
  if (!isCharacter || key === " ") return;
  // Someone who types slowly may have run one command, but the rest of their word runs no more.
  const followsLetter = /^[a-z]$/.test(key) && ran.key !== key && performance.now() - ran.at < SLOW_TYPING_MS;
  const isInWord = followsLetter || (!mainField() && performance.now() - typedAt < 2 * FOLLOWING_MS);
  const control = !isInWord && !needsChord(key) && controlFor(key);
  if (!control) return startTyping();
  if (!/^[a-z]$/.test(key) || (HARMLESS.includes(key) && !mayStartAnswer(key))) return press(event, control);
  event.preventDefault();
  const card = state.card?.key;
  const run = () => {
    release();
    if (card !== state.card?.key) return;
    if (key === "s" || key === "u") ran = { key, at: performance.now() };
    controlFor(key)?.click();
  };
  held = { letter: event.key, timer: setTimeout(run, FOLLOWING_MS) };
}

function onKey(event) {
  if (event.isComposing || !event.key) return;
  const key = event.key.toLowerCase();
  const field = event.target.closest("input:not([type=checkbox]), textarea, select");
  const isChord = IS_MAC ? event.ctrlKey && !event.altKey : event.altKey && !event.ctrlKey;
  // A key that is held down would answer row after row.
  if (event.repeat && (key === "enter" || (!field && [...key].length === 1 && key !== " "))) return event.preventDefault();
  if (key === "escape") return onEscape(event, field);
  if (isChord && !event.metaKey && /^[a-z]$/.test(key)) return press(event, controlFor(key));
  // Control and Alt together are AltGr, which types a character.
  if (event.metaKey || (event.ctrlKey && !event.altKey)) return;
  if (field) onKeyInField(event, field, key);
  else onKeyElsewhere(event, key);
}

export function listenToKeys() {
  addEventListener("keydown", onKey);
  addEventListener("pointerdown", release);
}
