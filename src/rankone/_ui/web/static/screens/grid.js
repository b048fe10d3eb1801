// Grid: a screenful of pictures that the model takes for one class, confirmed or corrected at once.

import { isDeliberate } from "../answering.js";
import { Key } from "../keyboard.js";
import { changeParams } from "../loading.js";
import { Headline, Notices } from "../parts/notices.js";
import { enqueue } from "../queue.js";
import { address } from "../server.js";
import { say, state, update } from "../state.js";
import { breakable, Busy, counted, Empty, html } from "../view.js";

const MOST_PASSED = 1000;
// So much of the grid's foot may stay out of view, since it has no picture.
const CAPTION_PIXELS = 70;

// A tile has the label that it will be given, or null if it is left out; and is "loading", "shown" or "broken".
const tileOf = (key) => ({ label: state.corrections[key] ?? state.grid.label, picture: "loading", ...state.grid.tiles[key] });
const selectedKeys = () => state.grid.cards.map(({ key }) => key).filter((key) => tileOf(key).isSelected);

function changeTiles(keys, changes) {
  if (!state.grid) return;
  const changed = Object.fromEntries(keys.map((key) => [key, { ...state.grid.tiles[key], ...changes }]));
  update({ grid: { ...state.grid, tiles: { ...state.grid.tiles, ...changed } } });
}

// Enter is for saving, so no button keeps the keyboard.
const restFocus = () => document.getElementById("reading")?.focus({ preventScroll: true });

function correct(label) {
  restFocus();
  if (selectedKeys().length === 0) return say("First click the pictures that are wrong.");
  say(null);
  update({ corrections: { ...state.corrections, ...Object.fromEntries(selectedKeys().map((key) => [key, label])) } });
  changeTiles(selectedKeys(), { label, isSelected: false });
}

const isAtEnd = (view) => view.scrollTop + view.clientHeight > view.scrollHeight - CAPTION_PIXELS;

function save() {
  if (selectedKeys().length > 0) return say("Some pictures are marked as wrong. Give them a class, or leave them out.");
  const tiles = state.grid.cards.map(({ key, shownAt }) => ({ key, shownAt, ...tileOf(key) }));
  if (tiles.some(({ picture }) => picture === "loading")) return say("That was not taken, since some pictures are not shown yet.");
  const view = document.getElementById("reading");
  if (!state.grid.wasScrolledThrough && !isAtEnd(view)) return say("Nothing was saved yet. Scroll down first, since there are more pictures below.");
  if (!isDeliberate()) return;
  const answers = tiles.filter(({ label }) => label !== null).map(({ key, shownAt, label }) => ({ key, shownAt, label }));
  const passed = [...state.passed, ...tiles.filter(({ label }) => label === null).map(({ key }) => ({ key }))];
  update({ passed: passed.slice(-MOST_PASSED), message: null });
  enqueue(null, { name: state.name, answers });
}

function Tile({ card }) {
  const { label, isSelected, picture } = tileOf(card.key);
  const field = card.fields.find(({ kind }) => kind === "picture");
  const place = { key: card.key, column: field?.name, file: field?.value };
  const zoom = () => update({ dialog: { kind: "picture", title: field.value, source: address("picture", place) } });
  const toggle = (event) => (changeTiles([card.key], { isSelected: !isSelected }), event.detail > 0 && restFocus());
  const kind = isSelected ? "selected" : label === null ? "left" : label === state.grid.label ? "" : "corrected";
  return html`<li class="tile ${kind}" data-row=${card.row}>
    <button class="face" aria-pressed=${Boolean(isSelected)} aria-label="Row ${card.row} is wrong" disabled=${picture === "broken"} onClick=${toggle}>
      ${picture === "broken"
        ? "Cannot be shown"
        : html`<img src=${address("picture", { ...place, isTile: 1 })} alt="" onLoad=${() => changeTiles([card.key], { picture: "shown" })}
            onError=${() => changeTiles([card.key], { picture: "broken", label: null, isSelected: false })} />`}
    </button>
    <p><span dir="auto">${isSelected ? "Which class?" : (label ?? "Left out")}${kind === "" && card.isUnsure && html` <em class="quiet">unsure</em>`}</span><button class="plain" aria-label="Zoom in on row ${card.row}" onClick=${zoom}>⤢</button></p>
  </li>`;
}

function Panel() {
  const { classes, target } = state.overview;
  const nSelected = selectedKeys().length;
  const nSaved = state.grid.cards.filter(({ key }) => tileOf(key).label !== null).length;
  const choice = ({ name, key }) => html`<${Key} key=${name} name=${key ?? undefined} class="choice" onClick=${() => correct(name)}><span class="name" dir="auto">${breakable(name)}</span><//>`;
  return html`<section class="answers keyed" aria-label="Answer">
    <h2>${target}</h2>
    <p class="quiet" aria-live="polite">${nSelected > 0 ? `Give the class of ${counted(nSelected, "marked picture")}.` : "Click any picture that is wrong, and give its class."}</p>
    <div class="choices ${classes.every(({ key }) => key) ? "some" : "many"}" role="group" aria-label="Classes">${classes.map(choice)}</div>
    <div class="asides"></div>
    <div class="commands">
      <${Key} name="x" onClick=${() => correct(null)}>Leave out<//>
      <${Key} name="enter" class="primary" onClick=${save}>${nSaved > 0 ? `Save ${counted(nSaved, "label")}` : "Next pictures"}<//>
    </div>
  </section>`;
}

export function GridScreen() {
  const { grid } = state;
  if (!grid) return html`<div class="page" tabindex="-1"><${Notices} />${!state.message && html`<${Busy}>Choosing pictures…<//>`}</div>`;
  if (grid.cards.length === 0) {
    return html`<div class="page" tabindex="-1"><${Notices} /><${Empty} title="No pictures for the grid">
      <p>The grid shows the model's guesses, so it needs a label in two classes, and rows that nobody has. Rows that were drawn at random are only asked for one at a time.</p>
      <div class="line"><a class="button primary" href="#label">Label one at a time</a></div>
    <//></div>`;
  }
  return html`<div class="workbench">
    <div id="reading" class="gridded" tabindex="0" role="region" aria-label="The pictures"
      onScroll=${(event) => isAtEnd(event.target) && (grid.wasScrolledThrough = true)}>
      <${Notices} /><${Headline} />
      <label class="line">The model guesses
        <select id="guessed" onChange=${(event) => changeParams({ label: event.target.value }, { replaces: true })}>
          ${grid.labels.map((label) => html`<option key=${label} selected=${label === grid.label} value=${label}>${label}</option>`)}
        </select>
      </label>
      <ul class="tiles">${grid.cards.map((card) => html`<${Tile} key=${`${card.key} ${grid.turn}`} card=${card} />`)}</ul>
    </div>
    <${Panel} />
  </div>`;
}
