// Label: one row after another.

import { answer } from "../answering.js";
import { Key } from "../keyboard.js";
import { load } from "../loading.js";
import { Answers, focusAnswers } from "../parts/answers.js";
import { Headline, Notices } from "../parts/notices.js";
import { Row } from "../parts/row.js";
import { NONE } from "../parts/ticking.js";
import { Workbench } from "../parts/workbench.js";
import { call, perform, sayFailure } from "../server.js";
import { editDraft, state } from "../state.js";
import { Busy, counted, Empty, html, submitting } from "../view.js";

async function showGuess() {
  const { key } = state.card;
  focusAnswers();
  const reply = await call("guess", { key }).catch(sayFailure);
  if (!reply || state.card?.key !== key) return;
  const { parts } = reply.guess;
  const ticks = state.overview.hasToggles && parts && !state.draft.ticked?.length;
  editDraft({ guess: reply.guess, ...(ticks && { ticked: parts.length > 0 ? parts : [NONE] }) });
}

function MoreRuns() {
  const { left, labelled } = state.overview;
  const add = async ({ count }) => (await perform("add_runs", { count: Number(count), left }), load());
  return html`<${Empty} title=${left > 0 ? "Other people have the runs that are left" : labelled > 0 ? "No run is waiting for a result" : "There is no run yet"}>
    <p>New runs are chosen from the space, and added to the table.</p>
    <form class="line" onSubmit=${submitting(add)}>
      <input type="number" name="count" min="1" max="100" required aria-label="Runs to add" defaultValue="5" /><button class="primary">Add runs</button>
      ${labelled > 0 && html`<a class="button" href="#progress">See the results</a>`}
    </form>
  <//>`;
}

function Finished() {
  const { owed, headline, aim } = state.overview;
  const isNarrow = aim === "count" && headline?.isDone;
  const left = isNarrow ? 0 : state.overview.left;
  const link = (route, words, isMain) => html`<a class="button ${isMain ? "primary" : ""}" href=${route}>${words}</a>`;
  const remaining = [
    left > 0 && `Other people have the last ${counted(left, "row")}, on their screens or in batches. Any that they leave will come up here.`,
    owed.skipped > 0 && `Skipped, and still without a label: ${counted(owed.skipped, "row")}.`,
    owed.second > 0 && `Waiting for a second person: ${counted(owed.second, "row")}.`,
    owed.disputed > 0 && `People disagree on ${counted(owed.disputed, "row")}.`,
  ].filter(Boolean);
  return html`<${Empty} title=${isNarrow ? "No more labels are needed" : remaining.length > 0 ? "No new row is left for you" : state.overview.isScreening ? "Every record at this stage has a decision" : "Every row has a label"}>
    ${remaining.map((words) => html`<p>${words}</p>`)}
    <div class="line">
      ${owed.skipped > 0 && link("#review?list=skipped", "Open the skipped rows", true)}
      ${owed.disputed > 0 && link("#review?list=disputed", "Settle the disagreements", !owed.skipped)}
      ${link("#progress", "See the results", !owed.skipped && !owed.disputed)}
    </div>
  <//>`;
}

export function LabelScreen() {
  const { card } = state;
  if (card === null) return html`<div class="page" tabindex="-1"><${Notices} /><${Headline} /><${state.overview.hasSpace ? MoreRuns : Finished} /></div>`;
  // While a row is being chosen the panel stays, so that typing is not cut off.
  const panel = html`<${Answers}>
    <${Key} name="s" onClick=${() => answer(null)}>Skip<//>
    <${Key} name="g" disabled=${!card} onClick=${showGuess}>Guess<//>
  <//>`;
  return html`<${Workbench} panel=${panel}>
    <${Headline} />
    ${card?.departure && html`<p id="departure" class="notice" role="status"><span>${card.departure} You can still give your answer, and it is kept.</span><button onClick=${load}>Next row</button></p>`}
    ${card ? html`<${Row} card=${card} />` : html`<${Busy}>Choosing the next row…<//>`}
  <//>`;
}
