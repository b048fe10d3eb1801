// Start the page: draw the one state whenever it changes, and keep it in step with the server.

import { render } from "./vendor/preact.js";
import { whenSettled } from "./answering.js";
import { listenToKeys } from "./keyboard.js";
import { followAddress, keepWatching } from "./loading.js";
import { Shell } from "./parts/shell.js";
import { startQueue } from "./queue.js";
import { onChange, state } from "./state.js";
import { html } from "./view.js";

onChange(() => {
  if (state.overview) document.title = `${state.overview.target} · rankone`;
  render(html`<${Shell} />`, document.getElementById("app"));
});
listenToKeys();
startQueue(whenSettled);
addEventListener("hashchange", followAddress);
keepWatching();
