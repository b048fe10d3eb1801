// A row that was opened from History or Review.

import { answer, isDeliberate, isSettling, moveOn } from "../answering.js";
import { Key } from "../keyboard.js";
import { changeParams, routeTo } from "../loading.js";
import { Answers } from "../parts/answers.js";
import { Decision, Row } from "../parts/row.js";
import { Workbench } from "../parts/workbench.js";
import { perform } from "../server.js";
import { say, state } from "../state.js";
import { Busy, html, number } from "../view.js";

const Later = () => state.list?.keys.length > 0 && html`<${Key} name="s" onClick=${() => (say(null), moveOn())}>Later<//>`;

function Panel({ title, words, children }) {
  return html`<section class="answers fixed" aria-label="Decision">
    <h2>${title}</h2><p>${words}</p>
    <div class="choices">${children}</div>
    <div class="asides"></div>
    <div class="commands"><${Later} /></div>
  </section>`;
}

function panelFor(card) {
  const decide = (what) => async () => isDeliberate() && (await perform(what, { key: card.key })) && moveOn();
  const giveUp = html`<button onClick=${decide("dismiss")}>Give the answer up</button>`;
  if (card.state === "gone") {
    const words = card.isListed ? "It was deleted, or much changed. Its answer returns by itself if the row does." : "It has no answer that needs a decision.";
    return html`<${Panel} title="This row has left the table" words=${words}>
      ${card.isListed && card.likelyRow && html`<button class="primary" onClick=${decide("restore")}>Give its answer to row ${card.likelyRow}</button>`}
      ${card.isListed && giveUp}
    <//>`;
  }
  if (card.lost && !isSettling()) {
    return html`<${Panel} title="An answer is missing" words=${card.lost.words}>
      <button class="primary" onClick=${decide("restore")}>Put back '${card.lost.label}'</button>${giveUp}
    <//>`;
  }
  if (card.isDisputed && !isSettling()) {
    return html`<${Panel} title="People disagree on this row" words="It can only be changed by settling that.">
      <a class="button primary" href=${routeTo("review", { list: "disputed", row: card.key })}>Settle it in Review</a>
    <//>`;
  }
  const canClear = !isSettling() && (card.label || card.state === "skipped");
  return html`<${Answers}>
    ${isSettling() && card.label && html`<${Key} name="k" onClick=${() => answer(card.label)}>Keep<//>`}
    ${canClear && html`<button onClick=${() => answer("")}>${card.label ? "Clear the label" : "Ask again"}</button>`}
    <${Later} />
  <//>`;
}

function Background({ card }) {
  const doubt = state.list?.doubts[card.key];
  const why = card.isDisputed ? "People gave this row different labels. Choose the right one." : doubt?.reason;
  if (!why && card.decisions.length === 0) return null;
  return html`<section class="headline" aria-label="Answers so far">
    ${why && html`<p>${why}</p>`}
    ${card.decisions.map((decision) => html`<${Decision} decision=${decision} />`)}
  </section>`;
}

export function OpenedRow({ listTitle }) {
  const { card, list, params } = state;
  const place = (list?.keys.indexOf(params.row) ?? -1) + 1;
  return html`<${Workbench} panel=${card ? panelFor(card) : html`<section class="answers fixed"></section>`}>
    <div class="line crumbs">
      <${Key} name=${state.draft.question ? undefined : "escape"} class="plain" onClick=${() => changeParams({ row: null }, { replaces: true })}>Back to ${listTitle}<//>
      ${place > 0 && html`<span class="quiet">${number(place)} of ${number(list.count)}</span>`}
    </div>
    ${card ? html`<${Background} card=${card} /><${Row} card=${card} />` : html`<${Busy}>Opening the row…<//>`}
  <//>`;
}
