// What is on every screen: the tabs, any trouble, and the last step with its Undo.

import { describe, lastStep, undo } from "../answering.js";
import { Key, keyName } from "../keyboard.js";
import { load } from "../loading.js";
import { ClassesScreen } from "../screens/classes.js";
import { GridScreen } from "../screens/grid.js";
import { LabelScreen } from "../screens/label.js";
import { HistoryScreen, ReviewScreen } from "../screens/lists.js";
import { ProgressScreen } from "../screens/progress.js";
import { state, update } from "../state.js";
import { remember } from "../storage.js";
import { Busy, html, number, submitting } from "../view.js";
import { Dialog, openGuide } from "./dialogs.js";
import { focusOnce } from "./focus.js";
import { Notices } from "./notices.js";

const SCREENS = {
  label: ["Label", LabelScreen],
  grid: ["Grid", GridScreen],
  progress: ["Progress", ProgressScreen],
  history: ["History", HistoryScreen],
  review: ["Review", ReviewScreen],
  classes: ["Classes", ClassesScreen],
};

// G is for the guess.
const tabKey = (screen) => (screen === "grid" ? "i" : screen[0]);

export function Shell() {
  if (!state.overview) return html`<main class="page"><${Notices} /><${Busy}>Opening the table…<//></main>`;
  if (!state.name || state.isNaming) return html`<${NameScreen} />`;
  const [title, Screen] = SCREENS[state.screen];
  return html`
    <${Header} />
    <main><h1 class="unseen">${title}</h1><${Screen} /></main>
    <${Footer} />
    ${state.dialog && html`<${Dialog} />`}
  `;
}

function NameScreen() {
  const start = ({ name }) => {
    if (!name.trim()) return;
    remember("name", name.trim());
    update({ name: name.trim(), isNaming: false, card: undefined, list: null, progress: null });
    load();
  };
  return html`<main class="page">
    <form class="card welcome" onSubmit=${submitting(start)}>
      <p class="quiet">${state.overview.table} · ${state.overview.target}</p>
      <h1>Who is labelling?</h1>
      <p>Your name is recorded with your answers. Several people can work at once, each on different rows.</p>
      <div class="line">
        <input name="name" aria-label="Your name" placeholder="Your name" required maxlength="60" defaultValue=${state.name ?? ""} ref=${focusOnce} />
        <button class="primary">Start</button>
        ${state.name && html`<${Key} name="escape" onClick=${() => update({ isNaming: false })}>Cancel<//>`}
      </div>
    </form>
  </main>`;
}

function Header() {
  const { target, table, owed, hasClasses, hasGrid } = state.overview;
  const toDecide = owed.disputed + owed.missing + owed.pairs;
  const tab = ([screen, [title]]) => html`
    <a href="#${screen}" data-key=${tabKey(screen)} title="Key: ${keyName(tabKey(screen))}" aria-current=${screen === state.screen ? "page" : undefined}>
      ${title}${screen === "review" && toDecide > 0 && html`<span class="badge">${number(toDecide)}</span>`}
    </a>`;
  return html`<header>
    <p class="title"><strong>${target}</strong> <span class="quiet">${table}</span></p>
    <nav aria-label="Screens">${Object.entries(SCREENS).filter(([screen]) => ({ classes: hasClasses, grid: hasGrid })[screen] ?? true).map(tab)}</nav>
    <div class="who">
      <${Key} name="?" class="plain" onClick=${openGuide}>Guide<//>
      <button class="person" aria-label="${state.name}: change your name" onClick=${() => update({ isNaming: true })}>${state.name}</button>
    </div>
  </header>`;
}

// Give the tone of the footer, what was last done, and how safe that is.
function standing(last) {
  const [waiting] = state.queue;
  if (waiting && state.connection !== "up") {
    return ["bad", `Not saved yet: ${describe(waiting)}.`, waiting.isStored ? "It is kept in this browser, and will be sent." : "Keep this page open, and it will be sent."];
  }
  if (waiting && state.isSlow) return ["busy", `Saving ${describe(waiting)}…`, "rankone is slow to reply."];
  const isFiled = last ? last.isFiled : state.overview.owed.waiting === 0;
  const where = isFiled ? `${state.overview.table} is up to date.` : `Safe on disk, and on its way to ${state.overview.table}.`;
  const { missing, waiting: unfiled } = state.overview.owed;
  const safety = isFiled && (missing > 0 || unfiled > 0) ? "Safe on disk." : where;
  return last ? ["good", last.words, safety] : ["idle", state.screen === "grid" ? "Nothing here is saved until you press Save." : "Each answer is saved as you give it.", missing > 0 ? "" : where];
}

function Footer() {
  const { labelled, left, owed } = state.overview;
  const last = lastStep();
  const [tone, words, safety] = standing(last);
  return html`<footer>
    <span class="light ${tone}"></span>
    <p id="last" role="status"><strong>${words}</strong> <span class="quiet">${safety}</span></p>
    ${last && !state.isSlow && html`<${Key} name="u" onClick=${() => undo(last)}>Undo<//>`}
    <p id="counts" class="quiet">${number(labelled)} labelled · ${number(left)} left${owed.skipped > 0 && html` · <a href="#review?list=skipped">${number(owed.skipped)} skipped</a>`}</p>
  </footer>`;
}
