// What opens over a screen: the guide, a picture, a question, or a form that a screen supplies.

import { Key, keyName } from "../keyboard.js";
import { call, sayFailure } from "../server.js";
import { state, update } from "../state.js";
import { breakable, html } from "../view.js";

export const closeDialog = () => update({ dialog: null });

export function openGuide() {
  update({ dialog: { kind: "guide", title: "Guide" } });
  call("classes").then(({ guide }) => update({ guide }), sayFailure);
}

function open(dialog) {
  if (dialog) queueMicrotask(() => dialog.open || dialog.showModal());
}

export function Dialog() {
  const { kind, title, View } = state.dialog;
  const Body = View ?? { guide: Guide, picture: Zoom, confirm: Confirm }[kind];
  const onClick = (event) => event.target === event.currentTarget && closeDialog();
  return html`<dialog class=${kind} ref=${open} onClose=${closeDialog} onClick=${onClick} aria-labelledby="dialog-title">
    <div class="top"><h2 id="dialog-title">${title}</h2><${Key} name="escape" class="plain" onClick=${closeDialog}>Close<//></div>
    <div class="body" tabindex="0" autofocus=${!View}><${Body} /></div>
  </dialog>`;
}

function Confirm() {
  const { words, yes, action } = state.dialog;
  return html`<p>${words}</p>
    <div class="line"><button class="primary" onClick=${() => (closeDialog(), action())}>${yes}</button><button onClick=${closeDialog}>Cancel</button></div>`;
}

function Zoom() {
  const { source, title, isLarge } = state.dialog;
  const toggle = () => update({ dialog: { ...state.dialog, isLarge: !isLarge } });
  return html`<button class="zoom ${isLarge ? "large" : ""}" aria-label=${isLarge ? "Zoom out" : "Zoom in"} onClick=${toggle}><img src=${source} alt=${title} /></button>`;
}

// Markdown's headings, lists and bold, and nothing else: no links, pictures or HTML.
export function Instructions({ text }) {
  const inline = (line) => line.split(/\*\*(.+?)\*\*/).map((part, place) => (place % 2 ? html`<strong>${part}</strong>` : part));
  const block = (line) => {
    const [, marks, rest] = line.match(/^\s*(#+ |[-*+] )?(.*)/s);
    if (marks?.startsWith("#")) return html`<h3 dir="auto">${inline(rest)}</h3>`;
    return line.trim() && html`<p dir="auto" class=${marks ? "item" : ""}>${inline(rest)}</p>`;
  };
  return html`<div class="instructions">${text.split(/\r?\n(?=\s*(?:\r?\n|#+ |[-*+] |\d+[.)] ))|\r?\n\s*\r?\n|(?<=^#.*)\r?\n/m).map(block)}</div>`;
}

const KEYS = [
  ["s", "Skip the row"],
  ["u", "Take back the step that is named at the foot of the page"],
  ["n", "Add a note to your answer"],
  ["g", "Show the model's guess. If that is a class, Enter takes it."],
  ["l", "Label"],
  ["p", "Progress"],
  ["h", "History"],
  ["r", "Review"],
];

function Guide() {
  const { classes, hasClasses } = state.overview;
  const line = (key, name, words) => html`<div><dt>${key && html`<kbd>${key}</kbd>`} ${name}</dt><dd dir="auto">${words}</dd></div>`;
  return html`
    <button hidden data-key="?" onClick=${closeDialog}></button>
    ${state.guide ? html`<${Instructions} text=${state.guide} />` : html`<p class="quiet">There are no instructions. To add some, start rankone with --guide FILE.</p>`}
    ${hasClasses && classes.length > 0 && html`<h3>Classes</h3><dl class="terms">${classes.map((entry) => line(entry.key, breakable(entry.name), entry.description))}</dl>`}
    <h3>Keys</h3>
    <dl class="terms">${KEYS.map(([key, words]) => line(keyName(key), "", words))}</dl>
    <p class="quiet">You can also just type an answer, and press Enter.</p>
  `;
}
