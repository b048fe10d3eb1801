// The labelling page. Whatever comes from the table or from a person goes into the page only as text.

const token = new URLSearchParams(location.search).get("token");
const byId = (id) => document.getElementById(id);
const address = (path, query = {}) => `${path}?${new URLSearchParams({ ...query, token })}`;
const number = (count) => count.toLocaleString("en");
const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
// Up to this many classes each have a key. More are typed.
const MOST_KEYS = 9;

let name = localStorage.getItem("rankone-name");
let overview = null;
let keys = {};
// Counts the screens shown, so that a slow reply for an old one is dropped.
let visit = 0;
let isBusy = false;
let isLost = false;

function element(tag, properties = {}, ...children) {
  const [kind, ...classes] = tag.split(".");
  const made = Object.assign(document.createElement(kind), properties);
  made.classList.add(...classes);
  made.append(...children.flat().filter(Boolean));
  return made;
}

const paragraphs = (lines, tag = "p") => lines.map((line) => element(tag, {}, line));

function button(style, key, words, action) {
  if (key) keys[key.replace("Alt ", "").replace("Esc", "escape").toLowerCase()] = action;
  return element(`button${style}`, { type: "button", onclick: action }, key && element("kbd", { ariaHidden: true }, key), words);
}

function form(action, ...children) {
  const onsubmit = (event) => (event.preventDefault(), action());
  return element("form.line", { onsubmit }, ...children);
}

function show(...children) {
  byId("screen").replaceChildren(...children.flat().filter(Boolean));
}

const empty = (title, words, ...more) => element("section.card.empty", {}, element("h1", {}, title), element("p.quiet", {}, words), ...more);

function say(words) {
  byId("said").textContent = words;
  clearTimeout(say.timer);
  say.timer = setTimeout(() => (byId("said").textContent = ""), 1500 + 50 * words.length);
}

function warn(words) {
  Object.assign(byId("trouble"), { textContent: words, hidden: !words });
}

async function request(path, options) {
  let response;
  try {
    response = await fetch(address(path), options);
  } catch {
    lose("The connection to rankone is lost. Answers that were accepted are saved. Trying again…");
    throw {};
  }
  if (response.status === 403) {
    lose("rankone has been started again. Open the new address that it printed.");
    throw {};
  }
  if (!response.ok) throw await response.json().catch(() => ({ error: `rankone could not do that (${response.status}).` }));
  return response;
}

async function call(what, given = {}) {
  const reply = await (await request(`api/${what}`, { method: "POST", body: JSON.stringify({ name, ...given }) })).json();
  if (reply.overview) {
    overview = reply.overview;
    document.title = `${overview.target} · rankone`;
    byId("target").textContent = overview.target;
    byId("table").textContent = overview.table;
    const owed = [overview.secondReadings && `${number(overview.secondReadings)} for a second reader`, overview.disagreements && `${number(overview.disagreements)} disputed`];
    byId("counts").textContent = [`${number(overview.labelled)} labelled`, `${number(overview.unlabelled)} left`, ...owed].filter(Boolean).join(" · ");
    warn(overview.trouble);
    showLosses();
  }
  return reply;
}

// Answers that the file has dropped are named on every screen, until someone decides on them.
function showLosses() {
  const { missing, homeless } = overview;
  const state = `${missing} ${homeless}`;
  if (showLosses.state === state) return;
  showLosses.state = state;
  const answers = (count) => `${number(count)} ${count === 1 ? "answer" : "answers"}`;
  const decide = (what, words) => () => act(async () => (say(`${words} ${answers((await call(what)).count)}.`), route()));
  const lost = element("span", {}, `The table has lost ${answers(missing)}, as when an older copy is saved over it.`);
  const buttons = [button(".primary", "", "Put them back", decide("restore", "Put back")), button("", "", "Leave them out", decide("dismiss", "Left out"))];
  const gone = `Kept aside, because their rows are not in the table now: ${answers(homeless)}. The command “rankone review” lists them.`;
  byId("losses").replaceChildren(...[missing > 0 && element("div.line", {}, lost, buttons), homeless > 0 && element("p", {}, gone)].filter(Boolean));
  byId("losses").hidden = !missing && !homeless;
}

async function lose(words) {
  warn(words);
  if (isLost) return;
  isLost = true;
  while (await pause(1).then(() => call("overview").then(() => false, () => true)));
  isLost = false;
  route();
}

// One thing at a time, so that a key that is pressed twice cannot answer a row that has not been seen.
async function act(task) {
  if (isBusy) return;
  isBusy = true;
  try {
    await task();
  } catch (failure) {
    if (failure.error) warn(failure.error);
    else if (failure instanceof Error) throw failure;
  } finally {
    isBusy = false;
  }
}

function askName() {
  keys = {};
  const input = element("input", { ariaLabel: "Your name", placeholder: "Your name", required: true, maxLength: 60, value: name ?? "" });
  const start = () => {
    localStorage.setItem("rankone-name", (name = input.value.trim()));
    route();
  };
  const words = "It is recorded with your answers, and lets several people work at once on different rows.";
  show(empty("Who is labelling?", words, form(start, input, element("button.primary", {}, "Start"))));
  input.focus();
}

function rowCard(card) {
  const ofKind = (kind) => card.fields.filter((field) => field.kind === kind);
  const tags = [card.isRandom && "random sample", card.isCheck && "random check", card.isSecond && "second opinion", card.label && `now: ${card.label}`];
  const prose = ofKind("prose").filter((field) => field.value);
  const isLead = (field) => field === prose[0] && field.value.length < 250;
  const fact = (field) => element("div", {}, element("dt", {}, field.name), element("dd", { dir: "auto" }, field.value || "–"));
  return element(
    "article.card",
    { id: "row" },
    element("div.line.quiet", {}, element("span", { id: "number" }, `Row ${card.row}`), paragraphs(tags.filter(Boolean), "span.tag")),
    ofKind("picture").map((field) => element("img.picture", { alt: field.value, src: address("picture", { key: card.key, column: field.name }) })),
    prose.map((field) => element(isLead(field) ? "section.prose.lead" : "section.prose", {}, element("h2", {}, field.name), element("p", { dir: "auto" }, field.value))),
    ofKind("fact").length > 0 && element("dl.facts", {}, ofKind("fact").map(fact)),
  );
}

// A class such as 0 or 3 is its own key, lest the key 1 should give the class 0.
function choices(labels, answer) {
  const areDigits = labels.every((label) => /^\d$/.test(label));
  return element("div.line", {}, labels.map((label, place) => button(".choice", areDigits ? label : `${place + 1}`, label, () => answer(label))));
}

function typeAhead(answer) {
  const list = element("div.line.suggestions", { ariaLive: "polite" });
  const words = overview.widget === "typed" ? overview.target : overview.classes.length ? "Type a class" : "Type the first class";
  const input = element("input", { ariaLabel: words, placeholder: words, autocomplete: "off", maxLength: 200 });
  let matches = [];
  let chosen = 0;
  const draw = () => {
    const one = (label, place) => Object.assign(button(".choice", "", label, () => answer(label)), { ariaCurrent: place === chosen || null, tabIndex: -1 });
    list.replaceChildren(...matches.map(one));
    list.hidden = !matches.length;
  };
  input.oninput = () => {
    const typed = input.value.trim().toLowerCase();
    const rank = (label) => (label.toLowerCase() === typed ? 0 : label.toLowerCase().startsWith(typed) ? 1 : 2);
    const has = (label) => typed && typed.split(/\s+/).every((word) => label.toLowerCase().includes(word));
    // A number is no slip for a longer one.
    matches = Number.isNaN(Number(typed)) ? overview.classes.filter(has).sort((a, b) => rank(a) - rank(b)).slice(0, 6) : [];
    chosen = 0;
    draw();
  };
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    // One place past the last stands for what was typed.
    chosen = (chosen + step + matches.length + 1) % (matches.length + 1);
    draw();
  };
  draw();
  const send = () => input.value.trim() && answer(matches[chosen] ?? input.value);
  return [input, element("div.rows", {}, list, form(send, input, element("button.primary", {}, "Save")))];
}

// `then` is given the reply to an answer. `extras` makes the other buttons, given what comes before their keys.
function answerPanel(card, { options = overview.classes, given = {}, then, extras }) {
  const isTyped = options.length < 2 || options.length > MOST_KEYS || (overview.widget === "typed" && !card.options);
  const lead = isTyped ? "Alt " : "";
  const doubt = element("div.doubt.line", { hidden: true, role: "alert" });
  const note = element("input", { ariaLabel: "Note", placeholder: "A note, saved with your answer", maxLength: 2000, hidden: true });
  const answer = (label, isConfirmed = false) =>
    act(async () => {
      try {
        const reply = await call("answer", { key: card.key, seen: card.label, label, note: note.value, isConfirmed, ...given });
        if (reply.said) say(reply.said);
        await then(reply);
      } catch (failure) {
        if (!failure.isNewClass) throw failure;
        const nearest = failure.nearest && button(".primary", "", `Use “${failure.nearest}”`, () => answer(failure.nearest));
        doubt.replaceChildren(...[element("span", {}, failure.error), nearest, button("", "", "Add it as a class", () => answer(label, true))].filter(Boolean));
        doubt.hidden = false;
        doubt.querySelector("button").focus();
      }
    });
  const [input, typing] = typeAhead(answer);
  const reveal = (part, field) => () => ((part.hidden = false), field.focus());
  typing.hidden = !isTyped;
  note.onkeydown = (event) => event.key === "Enter" && (isTyped ? input.focus() : note.blur());
  const panel = element(
    "section.answers",
    { ariaLabel: "Answer" },
    doubt,
    note,
    !isTyped && choices(options, answer),
    typing,
    element("div.line", {}, extras(lead, answer), button(".plain", `${lead}N`, "Note", reveal(note, note)), !isTyped && button(".plain", "O", "Other", reveal(typing, input))),
  );
  return [panel, () => (scrollTo(0, 0), isTyped && input.focus({ preventScroll: true }))];
}

async function undo(given) {
  try {
    return await call("undo", given);
  } catch (failure) {
    if (!failure.rowsToUndo) throw failure;
    return confirm(`${failure.error} Take back all of them?`) ? call("undo", { ...given, most: failure.rowsToUndo }) : null;
  }
}

const undoButton = (lead, then, given = {}) =>
  button(".plain", `${lead}U`, "Undo", () =>
    act(async () => {
      const reply = await undo(given);
      if (!reply) return;
      say(reply.said);
      await then(reply);
    }),
  );

function stopping() {
  const search = overview.stopping;
  return search && element(search.canStop ? "div.banner.done" : "div.banner", {}, element("p", {}, search.words), search.outlook.length > 0 && element("p.quiet", {}, search.outlook.join(" ")));
}

function showRow(reply, mine) {
  if (mine !== visit) return;
  keys = {};
  const then = (next) => showRow(next, mine);
  if (reply.isWaiting) {
    show(empty("Choosing rows…", "The model is at work. This will not be long."));
    return void pause(1).then(() => mine === visit && route());
  }
  if (!reply.card) {
    const words = overview.unlabelled ? "The rest are with other people, or in batches." : overview.secondReadings ? "Some rows still need a second person." : "Every row has been answered.";
    const links = element("div.line", {}, button(".primary", "", "See the progress", () => (location.hash = "progress")), undoButton("", then));
    return show(stopping(), empty("Nothing is left to label", words, links));
  }
  const { card } = reply;
  const guess = element("span.quiet", { role: "status" });
  const showGuess = () => act(async () => (guess.textContent = (await call("guess", { key: card.key })).words));
  const extras = (lead, answer) => [
    button(".plain", `${lead}S`, "Skip", () => answer(null)),
    undoButton(lead, then),
    !card.isRandom && !card.isCheck && !card.isSecond && !card.label && button(".plain", `${lead}G`, "Show the guess", showGuess),
  ];
  const [panel, focus] = answerPanel(card, { given: { wantsNext: true }, then, extras });
  panel.lastChild.append(guess);
  show(stopping(), rowCard(card), panel);
  focus();
}

const byline = (answer) =>
  [answer.annotator, new Date(1000 * answer.at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }), answer.note && `“${answer.note}”`].filter(Boolean).join(" · ");

async function showHistory(mine, query = "") {
  keys = {};
  const list = element("div.rows");
  const input = element("input", { type: "search", ariaLabel: "Search", placeholder: "Search the rows, notes and names, or give a row number", maxLength: 200, value: query });
  const edit = (key) =>
    act(async () => {
      const { card } = await call("row", { key });
      const back = () => mine === visit && void showHistory(mine, input.value);
      keys = {};
      const [panel, focus] = answerPanel(card, { then: () => (say(`Saved row ${card.row}.`), back()), extras: () => [button(".plain", "Esc", "Back", back)] });
      show(rowCard(card), panel);
      focus();
    });
  const line = (row) =>
    element(
      "button",
      { onclick: () => edit(row.key) },
      element("span.quiet", {}, `${row.row}`),
      element("span.text", {}, row.text),
      element(row.label ? "span.tag" : "span.quiet", {}, row.label || "no label"),
      row.annotator && element("span.by.quiet", {}, byline(row)),
    );
  const search = async () => {
    const asked = input.value;
    const { rows, count } = await call("history", { query: asked }).catch(() => ({}));
    if (!rows || asked !== input.value) return;
    const none = asked ? empty("No row matches", "A row must have every word.") : empty("No answers yet", "Search for a row that you know, and label it.");
    list.replaceChildren(...(count ? rows.map(line) : [none]), count > rows.length ? element("p.quiet", {}, `The first ${rows.length} of ${number(count)}.`) : "");
  };
  input.oninput = () => (clearTimeout(search.timer), (search.timer = setTimeout(search, 200)));
  show(form(() => search().then(() => list.querySelector("button")?.focus()), input), list);
  input.focus();
  await search();
}

async function showReview(mine, passed = new Set()) {
  const reply = await call("review");
  if (mine !== visit) return;
  keys = {};
  const again = () => showReview(mine, passed);
  const card = reply.items.find((item) => !passed.has(item.key));
  if (!card) {
    const words = passed.size ? "You have passed over the rest." : "No one disagrees, and the model doubts no label that is still unsettled.";
    return show(empty("Nothing to review", words));
  }
  const counts = `Disagreements: ${number(reply.disagreements)}. Labels that the model doubts: ${number(reply.suspects)}.`;
  const answers = card.answers.map((answer) => element("p", {}, element("strong", {}, answer.label), element("span.quiet", {}, ` ${byline(answer)}`)));
  const options = overview.widget === "typed" || overview.classes.length > MOST_KEYS ? card.options : overview.classes;
  const extras = (lead, answer) => [
    card.label && button(".plain", `${lead}K`, `Keep “${card.label}”`, () => answer(card.label)),
    button(".plain", `${lead}S`, "Later", () => act(() => (passed.add(card.key), again()))),
    undoButton(lead, again, { isReview: true }),
  ];
  const [panel, focus] = answerPanel(card, { options, given: { isReview: true }, then: again, extras });
  show(element("div.banner", {}, element("p.quiet", {}, counts), element("p", {}, card.reason), answers), rowCard(card), panel);
  focus();
}

function download(file) {
  return act(async () => {
    say("Preparing it…");
    const link = element("a", { download: file, href: URL.createObjectURL(await (await request(`download/${file}`)).blob()) });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  });
}

function findings(progress) {
  const row = (cells, tag) => element("tr", {}, paragraphs(cells, tag));
  const table = ([header, ...rows]) => element("table", {}, row(header, "th"), rows.map((cells) => row(cells, "td")));
  const figure = (picture) => element("figure", {}, element("h2", {}, picture.title), picture.source && element("img", { src: picture.source, alt: picture.title }), element("figcaption.quiet", {}, picture.caption));
  const card = (title, ...children) => element("section.card", {}, title && element("h2", {}, title), ...children);
  const asOf = progress.asOf !== overview.labelled && element("p.quiet", {}, `As of ${number(progress.asOf)} labels.`);
  return [
    progress.verdict.length > 0 && element("section.card.verdict", {}, paragraphs(progress.verdict), asOf),
    progress.classes && card("", element("div.scrolls", { tabIndex: 0 }, table(progress.classes))),
    progress.pictures.length + progress.more.length > 0 && card("", element("div.figures", {}, progress.pictures.map(figure), element("div", {}, paragraphs(progress.more)))),
    progress.methods && card("For a methods section", element("p", {}, progress.methods)),
    progress.notes.length > 0 && card("Notes", element("ul.quiet", {}, paragraphs(progress.notes, "li"))),
  ].filter(Boolean);
}

async function showProgress(mine) {
  keys = {};
  const tiles = element("div.tiles");
  const found = element("div.cards", {}, element("p.quiet", {}, "Working out what is known…"));
  const size = element("input", { type: "number", min: 1, max: 5000, value: 100, ariaLabel: "Rows in the sample", required: true });
  const draw = () => act(async () => (await call("sample", { count: size.valueAsNumber }), count(), say("Drawn. Those rows come next under Label.")));
  const cancel = button("", "", "Cancel the rest of it", () => act(async () => (say(`Took ${number((await call("cancel_sample")).count)} rows out of the sample.`), count())));
  const startCheck = () => act(async () => (await call("check"), count(), say("Rows are now drawn at random, until one is found.")));
  const check = element("section.card", {}, element("h2", {}, "Check the unread rows"), element("p.quiet", {}, "Only rows drawn at random can prove that few are left. The check starts by itself after a long run with no find."), button(".primary", "", "Start the check now", startCheck));
  const count = () => {
    cancel.hidden = !overview.sampleLeft;
    check.hidden = !overview.stopping?.canCheck;
    const counts = { labelled: overview.labelled, left: overview.unlabelled, skipped: overview.skipped };
    if (overview.sampleLeft) counts["left in the random sample"] = overview.sampleLeft;
    tiles.replaceChildren(...Object.entries(counts).map(([words, own]) => element("div.card", {}, element("strong", {}, number(own)), element("span.quiet", {}, words))));
  };
  const files = { "predictions.csv": "Predictions", "model.rankone": "Model", "report.html": "Report", "status.html": "This summary" };
  count();
  show(
    tiles,
    found,
    check,
    element("section.card", {}, element("h2", {}, "Measure the whole table"), element("p.quiet", {}, "The rows that the model picks are the hard ones. Only a random sample says how good it is on the rest."), form(draw, size, element(overview.stopping ? "button" : "button.primary", {}, "Draw a random sample"), cancel)),
    element("section.card", {}, element("h2", {}, "Download"), element("div.line", {}, Object.entries(files).map(([file, words]) => button("", "", words, () => download(file))))),
  );
  for (let shown = ""; mine === visit; await pause(2)) {
    const { progress } = await call("progress");
    count();
    if (shown !== (shown = JSON.stringify([progress, overview.labelled]))) found.replaceChildren(...findings(progress));
  }
}

const SCREENS = {
  label: async (mine) => showRow(await call("next"), mine),
  progress: showProgress,
  history: showHistory,
  review: (mine) => (show(empty("Looking…", "The model is checking each label against the others.")), showReview(mine)),
};

function route() {
  const screen = Object.hasOwn(SCREENS, location.hash.slice(1)) ? location.hash.slice(1) : "label";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${screen}` ? "page" : null;
  Object.assign(byId("person"), { textContent: name, hidden: !name });
  keys = {};
  visit += 1;
  if (!name) return askName();
  SCREENS[screen](visit).catch((failure) => failure.error && warn(failure.error));
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.repeat || event.isComposing) return;
  const isTyping = event.target.matches("input");
  // With Alt, a Mac gives another letter.
  const key = event.altKey ? event.code.replace("Key", "").toLowerCase() : event.key.toLowerCase();
  if (isTyping && key === "escape") return event.target.blur();
  const link = [...document.querySelectorAll("nav a")].find((own) => own.dataset.key === key);
  const action = Object.hasOwn(keys, key) ? keys[key] : link && (() => link.click());
  if (!action || (isTyping && !event.altKey)) return;
  event.preventDefault();
  action();
});
addEventListener("hashchange", route);
byId("person").onclick = () => ((visit += 1), askName());
call("overview").then((reply) => ((name ??= reply.annotator), route()), () => {});
