// History and Review: lists of rows, with filters and pages.

import { Key } from "../keyboard.js";
import { changeParams, load, REVIEW_LISTS, routeTo } from "../loading.js";
import { Notices } from "../parts/notices.js";
import { Decision } from "../parts/row.js";
import { perform } from "../server.js";
import { state, update } from "../state.js";
import { breakable, Busy, counted, Empty, html, number, submitting } from "../view.js";
import { PairLine, RemovalLine } from "./duplicates.js";
import { OpenedRow } from "./opened.js";

// Each list's title, what it holds, and what to say if it is empty.
const LISTS = {
  disputed: ["Disagreements", "These rows were given different labels. The table keeps the one that is shown until you settle it.", "Nobody disagrees"],
  missing: ["Not in the table", "The table has lost these answers, or their rows, as when an older copy is saved over it.", "No answer is missing"],
  skipped: ["Skipped", "Someone passed over these rows, so they have no label.", "No row is skipped"],
  second: ["Second readings", "One person has read these rows, and another still has to. They come up by themselves under Label.", "No second reading is owed"],
  incomplete: ["Before a new label", "These rows were answered before some label was added, so it is unknown in them. Tick it where it applies, and save each.", "Every row was answered with all the labels in view"],
  pairs: ["Possible duplicates", "Each pair may be one paper. Until you say so, both are read and counted.", "No pair is in doubt"],
  removed: ["Removed duplicates", "These records were removed as copies when the exports were merged.", "No duplicate was removed"],
  doubted: ["Doubted", "Going by the other rows, the model would firmly give these another label. Many are only hard rows, so trust your own reading.", "The model firmly doubts no label"],
  waiting: ["Being written", "These answers are safe on disk. They go into the table shortly, or once no spreadsheet has it open.", "Nothing waits to be written"],
};
const DUPLICATE_LINES = { pairs: PairLine, removed: RemovalLine };
const STATES = { hidden: "yours to read", missing: "answer missing", disputed: "disputed", skipped: "skipped", gone: "row gone" };
const SEARCH_DELAY_MS = 250;
const SHOWN_DECISIONS = 3;

const filterBy = (changes) => changeParams({ ...changes, page: null }, { replaces: true });
const isFiltered = () => ["query", "person", "label", "note"].some((name) => state.params[name]);
let searchTimer;

function Filters() {
  const { params, list, overview, screen } = state;
  const onInput = (event) => {
    clearTimeout(searchTimer);
    searchTimer = setTimeout(() => event.target.isConnected && filterBy({ query: event.target.value }), SEARCH_DELAY_MS);
  };
  const search = ({ query }) => (clearTimeout(searchTimer), filterBy({ query }));
  const select = (name, words, anyone, values) => html`
    <select aria-label=${words} value=${params[name] ?? ""} onChange=${(event) => filterBy({ [name]: event.target.value })}>
      <option value="">${anyone}</option>${[...new Set([...values, params[name] ?? ""])].filter(Boolean).map((value) => html`<option value=${value}>${value}</option>`)}
    </select>`;
  return html`<form class="filters" role="search" key="${screen} ${params.list}" onSubmit=${submitting(search)}>
    <input type="search" name="query" data-typing=${screen === "history" || undefined} aria-label="Search" placeholder=${params.list in DUPLICATE_LINES ? "Search the titles" : "Words, or a row's number"} maxlength="200" autocomplete="off" defaultValue=${params.query ?? ""} onInput=${onInput} />
    ${!(params.list in DUPLICATE_LINES) && html`
      ${select("person", "Person", "Anyone", list?.people ?? [])}
      ${overview.hasClasses && select("label", "Label", "Any label", overview.classes.map((entry) => entry.name))}
      <label><input type="checkbox" checked=${Boolean(params.note)} onChange=${(event) => filterBy({ note: event.target.checked ? "1" : null })} /> With a note</label>
    `}
  </form>`;
}

function Line({ line }) {
  return html`<li><a href=${routeTo(state.screen, { ...state.params, row: line.key })}>
    <span class="row quiet">${line.row ?? "–"}</span>
    <span class="text" dir="auto">${line.text}</span>
    <span class="tags">
      ${line.label && html`<span class="tag strong">${breakable(line.label)}</span>`}
      ${line.state && html`<span class="tag ${line.state}">${STATES[line.state]}</span>`}
      ${!line.label && !line.state && html`<span class="quiet">no label</span>`}
    </span>
    <span class="decisions">${line.decisions.slice(-SHOWN_DECISIONS).map((decision) => html`<${Decision} decision=${decision} />`)}</span>
  </a></li>`;
}

function Lines({ empty, loading }) {
  const { list } = state;
  if (!list) return html`<${Busy}>${loading}<//>`;
  if (list.count === 0) return isFiltered() ? html`<${Empty} title="No row matches"><p>A row must suit every filter, and have every word.</p><//>` : empty;
  const turn = (page) => () => (changeParams({ page }), document.querySelector(".page").scrollTo(0, 0));
  return html`
    <ul class="lines card">${list.lines.map((line) => html`<${DUPLICATE_LINES[list.name] ?? Line} line=${line} />`)}</ul>
    <div class="line pager">
      ${list.pages > 1 && html`<button disabled=${list.page === 1} onClick=${turn(list.page - 1)}>Previous</button>`}
      <span id="tally" class="quiet" role="status">${counted(list.count, list.name in DUPLICATE_LINES ? "pair" : "row")}${list.pages > 1 && `, page ${list.page} of ${number(list.pages)}`}</span>
      ${list.pages > 1 && html`<button disabled=${list.page === list.pages} onClick=${turn(list.page + 1)}>Next</button>`}
    </div>
  `;
}

export function HistoryScreen() {
  if (state.params.row) return html`<${OpenedRow} listTitle="History" />`;
  const { hidden } = state.overview;
  const empty = html`<${Empty} title="No answers yet"><p>Label some rows, or search for one that you know.</p><//>`;
  return html`<div class="page" tabindex="-1">
    <${Notices} /><${Filters} />
    ${hidden > 0 && html`<p class="quiet">Hidden until you give your second opinion: the answers to ${counted(hidden, "row")}.</p>`}
    <${Lines} empty=${empty} loading="Looking…" />
  </div>`;
}

function ReviewActions() {
  const { list } = state;
  if (!list?.keys.length) return null;
  const forAll = (what) => async () => (await perform(what), load());
  const confirm = { kind: "confirm", title: "Give up every missing answer?", words: "The table stays as it is now. Undo takes this back.", yes: "Give them up", action: forAll("dismiss") };
  const canRestore = list.name === "missing" && !isFiltered() && list.lines.some((line) => line.state === "missing");
  return html`<div class="line">
    ${canRestore && html`<button class="primary" onClick=${forAll("restore")}>Put them back</button>`}
    <${Key} name="enter" class=${canRestore ? "" : "primary"} onClick=${() => changeParams({ row: list.keys[0] })}>Go through them<//>
    ${list.name === "missing" && !isFiltered() && html`<button onClick=${() => update({ dialog: confirm })}>Give them up</button>`}
  </div>`;
}

export function ReviewScreen() {
  const { params, overview, list } = state;
  const [title, about, none] = LISTS[params.list];
  if (params.row) return html`<${OpenedRow} listTitle=${title} />`;
  const countOf = (name) => overview.owed[name] ?? (list?.name === name && !isFiltered() ? list.count : undefined);
  const tab = (name) => html`<a href=${routeTo("review", { list: name })} aria-current=${name === params.list ? "true" : undefined}>
    ${LISTS[name][0]}${countOf(name) !== undefined && html` <strong>${number(countOf(name))}</strong>`}
  </a>`;
  const isWorthATab = (name) =>
    name === params.list || (name in DUPLICATE_LINES ? overview.wasMerged : !["second", "incomplete", "waiting"].includes(name) || overview.owed[name] > 0);
  return html`<div class="page" tabindex="-1">
    <${Notices} />
    <nav class="chips" aria-label="Lists">${REVIEW_LISTS.filter(isWorthATab).map(tab)}</nav>
    <div class="about"><p>${about}</p><${ReviewActions} /></div>
    ${(list?.count > 0 || isFiltered()) && html`<${Filters} />`}
    <${Lines} empty=${html`<${Empty} title=${none} />`} loading=${params.list === "doubted" ? "The model is checking each label against the others…" : "Looking…"} />
  </div>`;
}
