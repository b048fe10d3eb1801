// A row on one side, and what can be done with it on the other.

import { state } from "../state.js";
import { html } from "../view.js";
import { focusAnswers } from "./answers.js";
import { Notices } from "./notices.js";

let focusedFor = null;
let hadDialog = false;

// Each new row starts at its top, with the keyboard ready for its answer.
function settle(isNewRow) {
  if (isNewRow) document.getElementById("reading")?.scrollTo(0, 0);
  focusAnswers();
}

function forgetRow(element) {
  if (!element) focusedFor = null;
}

export function Workbench({ panel, children }) {
  const isNewRow = focusedFor !== state.card?.key;
  if ((isNewRow || hadDialog) && !state.dialog) queueMicrotask(() => settle(isNewRow));
  focusedFor = state.card?.key;
  hadDialog = Boolean(state.dialog);
  return html`<div class="workbench" ref=${forgetRow}>
    <div id="reading" tabindex="0" role="region" aria-label="The row"><${Notices} />${children}</div>
    ${panel}
  </div>`;
}
