// The panel in which an answer is given. It stays in one place, whatever the row's height.

import { answer } from "../answering.js";
import { Key } from "../keyboard.js";
import { editDraft, state } from "../state.js";
import { breakable, counted, html, submitting } from "../view.js";
import { Instructions } from "./dialogs.js";
import { focusOnce } from "./focus.js";
import { Results } from "./results.js";
import { addAndTick, confirm, NONE, setTicked, ticked, toggle } from "./ticking.js";

const FEW_CLASSES = 4;
const plain = (text) => text.toLowerCase().replace(/[\s_-]+/g, " ").trim();
const isNumber = (text) => /^[-+\d.,\s%]+$/.test(text);

// List the classes that have every typed word: an exact name first, then those that start so.
function matching(text) {
  const typed = plain(text);
  const { classes } = state.overview;
  if (!text.trim()) return classes;
  // A number is no slip for a longer one, and its sign counts.
  if (isNumber(text)) return classes.filter(({ name }) => name === text.trim() || (!isNumber(name) && name.includes(text.trim())));
  const rank = ({ name }) => [name === text.trim(), plain(name) === typed, plain(name).startsWith(typed), true].indexOf(true);
  const matches = classes.filter(({ name }) => typed.split(" ").every((word) => plain(name).includes(word)));
  return matches.sort((one, other) => rank(one) - rank(other));
}

// Find the class that Enter would give: the one chosen by arrows, or an exact name. If no class may be added, it is
// also the only match, if that starts as typed. Anything else goes to rankone as typed, which asks what was meant.
function chosenAmong(matches) {
  const { text, highlight } = state.draft;
  if (highlight !== null) return matches[highlight];
  const [first] = matches;
  if (!first || !text.trim() || (isNumber(text) && first.name !== text.trim())) return undefined;
  const isOnlyStart = state.overview.isClosed && matches.length === 1 && plain(first.name).startsWith(plain(text));
  return plain(first.name) === plain(text) || isOnlyStart ? first : undefined;
}

// Give a class; or where a row takes several, tick it.
function choose(name, event) {
  if (!state.overview.hasToggles) return answer(name);
  toggle(name);
  // Someone who has come to the button with Tab stays there.
  if (event?.detail !== 0 || document.activeElement !== event.currentTarget) focusAnswers();
}

// Tick what is typed. With nothing typed, save the row.
function tickTyped(chosen) {
  const names = state.draft.text.split(";").map((name) => name.trim().replace(/\s+/g, " ")).filter(Boolean);
  if (chosen) return ticked().includes(chosen.name) && names.length > 0 ? setTicked(ticked()) : choose(chosen.name);
  if (names.length === 0) return confirm();
  const exact = (name) => state.overview.classes.find((entry) => plain(entry.name) === plain(name))?.name ?? (/^\(?none\)?$/i.test(name) ? NONE : null);
  for (const name of names.map(exact)) if (name && !ticked().includes(name)) toggle(name);
  const [newClass, ...rest] = names.filter((name) => !exact(name));
  if (!newClass) return (setTicked(ticked()), focusAnswers());
  editDraft({ text: [newClass, ...rest].join(";"), question: { words: `'${newClass}' is not one of the labels.`, choices: [], newClass } });
}

export function focusAnswers() {
  const field = document.getElementById("answer");
  const takesTyping = field && (state.draft.text || (state.isTyping && (!state.overview.hasClasses || matchMedia("(hover: hover)").matches)));
  (takesTyping ? field : document.getElementById("reading"))?.focus({ preventScroll: true });
}

function Field({ matches, chosen }) {
  const { hasClasses, hasToggles, classes, target, unit } = state.overview;
  const { text, guess } = state.draft;
  const words = !hasClasses ? target : hasToggles ? "Type a label" : classes.length === 0 ? "Type an answer" : state.overview.isScreening ? "Another reason" : state.isTyping ? "Type a class" : "Another class";
  const send = () => {
    if (hasToggles) return tickTyped(chosen);
    const label = chosen?.name ?? (text.trim() || guess?.label);
    if (label) answer(label);
  };
  const onKeyDown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || matches.length === 0) return;
    event.preventDefault();
    const place = matches.indexOf(chosen) + step;
    editDraft({ highlight: place < 0 ? null : Math.min(place, matches.length - 1) });
    document.querySelector(".choice.chosen")?.scrollIntoView({ block: "nearest" });
  };
  const onInput = (event) => {
    editDraft({ text: event.target.value, highlight: null, question: null });
    // Once a stray letter is gone, the keys work again.
    if (!event.target.value && !event.isComposing && matchMedia("(hover: hover)").matches) focusAnswers();
  };
  return html`<form class="line" onSubmit=${submitting(send)}>
    <input id="answer" data-typing aria-label=${words} placeholder=${words} value=${text} maxlength="200" autocomplete="off" autocapitalize="off" onInput=${onInput} onKeyDown=${onKeyDown} />
    ${unit && html`<span class="unit">${unit}</span>`}
    ${hasToggles ? html`<button hidden>Tick</button>` : html`<button class=${state.isTyping || text ? "primary" : ""}>Save</button>`}
    ${hasClasses && html`<button type="button" hidden data-key="o" onClick=${() => document.getElementById("answer").focus()}></button>`}
  </form>`;
}

function Choices({ matches, chosen }) {
  const { classes, hasToggles } = state.overview;
  const { text } = state.draft;
  const sent = state.queue[0]?.fields.label;
  const choice = (entry) => html`
    <${Key} key=${entry.name} name=${entry.key ?? undefined} class="choice ${entry === chosen ? "chosen" : ""} ${entry.name === sent ? "sent" : ""}"
      title=${entry.description || undefined} aria-pressed=${hasToggles ? ticked().includes(entry.name) : undefined} onClick=${(event) => choose(entry.name, event)}>
      <span><span class="name" dir="auto">${breakable(entry.name)}</span>${entry.description && html`<small dir="auto">${entry.description}</small>`}</span>
    <//>`;
  const hint = chosen ? `Enter ${hasToggles ? "ticks" : "gives"} '${chosen.name}'.` : matches.length > 0 ? "Choose with ↓ and Enter." : "";
  const tally = text.trim() ? `${matches.length} of ${counted(classes.length, "class")}. ${hint}` : chosen ? hint : counted(classes.length, "class");
  const size = classes.length <= FEW_CLASSES ? "few" : classes.every((entry) => entry.key) ? "some" : "many";
  return html`
    <p class="tally quiet ${text || size === "many" ? "" : "idle"}" aria-live="polite">${tally}</p>
    <div class="choices ${size}" role="group" aria-label="Classes">${matches.map(choice)}</div>
  `;
}

function Question({ matches }) {
  const { words, choices, newClass } = state.draft.question;
  const cancel = () => (editDraft({ question: null }), focusAnswers());
  const likely = newClass ? matches.slice(0, 3).map((entry) => entry.name) : [];
  // A name that only holds the typed one may be its opposite, so it is never the first choice.
  const slips = choices.filter((label) => !likely.includes(label));
  const { hasToggles } = state.overview;
  const use = (label) => [`Use '${label}'`, () => (hasToggles && newClass ? choose(label) : answer(label))];
  const add = () => (hasToggles ? addAndTick(newClass).then(focusAnswers) : answer(newClass, { isNewClass: true }));
  const options = [...slips.map(use), ...(newClass ? [[`Add '${newClass}' as a class`, add]] : []), ...likely.map(use)];
  const onKeyDown = (event) => {
    const other = { ArrowDown: event.target.nextElementSibling, ArrowUp: event.target.previousElementSibling }[event.key];
    if (other) (event.preventDefault(), other.focus());
  };
  // Enter alone never adds a class while part of another's name is what was typed.
  const isUnsure = slips.length === 0 && (likely.length > 0 || (hasToggles && state.overview.labelled > 0));
  return html`<div class="question" role="group" aria-labelledby="question" onKeyDown=${onKeyDown}>
    <p id="question" role="alert" tabindex="-1" ref=${isUnsure ? focusOnce : undefined}>${words}${isUnsure && " Choose with ↓ and Enter."}</p>
    ${options.map(([title, action], place) => html`<button key=${title} ref=${place === 0 && !isUnsure ? focusOnce : undefined} onClick=${action}>${title}</button>`)}
    <${Key} name="escape" class="plain" onClick=${cancel}>Go back<//>
  </div>`;
}

// Save the row, with any label that is typed and not yet ticked. One that is not known is asked about first.
function save() {
  const { text } = state.draft;
  if (text.trim()) tickTyped(chosenAmong(matching(text)));
  if (!state.draft.question) confirm();
}

function Ticks() {
  const names = ticked();
  const hasZero = state.overview.classes.some((entry) => entry.key === "0" || entry.name.startsWith("0"));
  const tag = (name) => html`<button key=${name} class="tag strong" aria-label="Untick ${name}" onClick=${() => (toggle(name), focusAnswers())}>${breakable(name)} ✕</button>`;
  return html`<div class="ticks">
    <div id="ticked" class="tags" role="group" aria-label="Ticked" aria-live="polite">${names.length > 0 ? names.map(tag) : html`<span class="quiet">Tick every label that applies.</span>`}</div>
    <div class="line">
      <${Key} name=${hasZero ? undefined : "0"} aria-pressed=${names.includes(NONE)} onClick=${(event) => choose(NONE, event)}>None<//>
      <${Key} name="enter" class="primary" onClick=${save}>Save<//>
    </div>
  </div>`;
}

function openNote(event) {
  // A click from the keyboard has no count. That N may yet turn out to start a class's name.
  editDraft({ isNoteOpen: true, noteKey: event.detail === 0 && !state.isTyping && !state.draft.note ? "n" : null });
  document.getElementById("note").focus();
}

function Note() {
  const { note, noteKey } = state.draft;
  const done = () => {
    const names = [...state.overview.classes, ...(state.overview.hasToggles && plain(note) === "one" ? [{ name: NONE }] : [])];
    const meant = noteKey && note && names.find(({ name }) => [name, name.replace(/^exclude: /, ""), name === NONE ? "none" : name].map(plain).includes(plain(noteKey + note)));
    const startsClass = noteKey && !note && state.overview.classes.some(({ name }) => plain(name).startsWith(noteKey));
    if (meant) (editDraft({ note: "", isNoteOpen: false }), choose(meant.name));
    else if (startsClass) editDraft({ isNoteOpen: false, text: noteKey });
    else editDraft({ isNoteOpen: Boolean(note) });
    focusAnswers();
  };
  const onKeyDown = (event) => event.key === "Escape" && (event.stopPropagation(), editDraft({ noteKey: null, isNoteOpen: Boolean(note) }), focusAnswers());
  return html`<form class="note" onSubmit=${submitting(done)}>
    <input id="note" aria-label="Note" placeholder="A note. Press Enter, then answer." value=${note} maxlength="2000" autocomplete="off"
      onInput=${(event) => editDraft({ note: event.target.value })} onKeyDown=${onKeyDown} />
  </form>`;
}

// The children are the screen's own buttons.
export function Answers({ children }) {
  const { hasClasses, hasToggles, classes, target, results } = state.overview;
  const { text, question, isNoteOpen, guess } = state.draft;
  const matches = hasClasses ? matching(text) : [];
  const chosen = chosenAmong(matches);
  return html`<section class="answers ${state.isTyping ? "typed" : "keyed"}" aria-label="Answer">
    <h2>${state.overview.isScreening ? (state.overview.aim === "find" ? "Title and abstract" : "Full text") : results.length > 1 ? "Results" : target}</h2>
    ${results.length > 1 ? html`<${Results} />` : html`<${Field} matches=${matches} chosen=${chosen} />`}
    ${question ? html`<${Question} matches=${matches} />` : hasClasses && classes.length > 0 && html`<${Choices} matches=${matches} chosen=${chosen} />`}
    ${state.overview.isScreening && state.guide && html`<section class="criteria" tabindex="0" aria-label="Criteria"><${Instructions} text=${state.guide} /></section>`}
    ${hasToggles && html`<${Ticks} />`}
    <div class="asides">
      ${guess && html`<p class="guess" role="status"><span>${guess.words}</span>${guess.label && !text && !hasToggles && html`<${Key} name="enter" onClick=${() => answer(guess.label)}>Take it<//>`}</p>`}
      ${isNoteOpen && html`<${Note} />`}
    </div>
    <div class="commands">${results.length > 0 && html`<${Key} name="f" onClick=${() => answer("failed")}>Failed<//>`}${children}<${Key} name="n" onClick=${openNote}>Note<//></div>
  </section>`;
}
