// Keeps the page current while it is in view. The board works without this script.

const pace = 2000;
const main = document.querySelector("main");
const live = document.getElementById("live");
const filter = document.querySelector("input[name=q]");
let tag, timer, request;

// morph changes only what differs, so that focus, scroll, selection and folds stay as the reader left them.
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || old.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  const key = (node) => `${node.nodeName} ${node.id ?? ""}`;
  const spare = Map.groupBy(old.childNodes, key);
  const pairs = [...fresh.childNodes].map((node) => [spare.get(key(node))?.shift(), node]);
  for (const node of [...spare.values()].flat()) node.remove();
  let next = old.firstChild;
  for (const [kept, node] of pairs) {
    if (kept) morph(kept, node);
    // Moving an element would lose its focus and its scroll, so its neighbours move instead.
    const due = kept === next || (next instanceof Text && kept === next.nextElementSibling);
    if (kept && (due || kept.contains(document.activeElement))) next = kept.nextSibling;
    else old.insertBefore(kept ?? node, next);
  }
}

function show(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const log = document.getElementById("log");
  const following = !log || log.scrollHeight - log.scrollTop - log.clientHeight < 8;
  const jobBefore = document.getElementById("agent")?.dataset.job;
  document.title = page.title;
  morph(main, page.querySelector("main"));
  const agent = document.getElementById("agent");
  if (agent?.dataset.job && agent.dataset.job !== jobBefore) agent.open = true;
  if (following) follow();
}

function follow() {
  const log = document.getElementById("log");
  log?.scrollTo(0, log.scrollHeight);
}

function report(state, words) {
  if (live.className === state && (state === "off" || live.textContent === words)) return;
  live.className = state;
  live.textContent = words;
}

// reportAnswer says "Live" only if nothing on the page says that the server itself is behind.
function reportAnswer() {
  const behind = main.querySelector("[data-not-live]");
  report(behind ? "held" : "on", behind?.dataset.notLive ?? "Live");
}

async function refresh() {
  clearTimeout(timer);
  request?.abort();
  if (document.hidden) return;
  const own = (request = new AbortController());
  try {
    const signal = AbortSignal.any([own.signal, AbortSignal.timeout(45000)]);
    const headers = { "X-Requested-With": "board", ...(tag && { "If-None-Match": tag }) };
    const response = await fetch(location.origin + location.pathname + location.search, { headers, signal });
    if (response.status === 401) {
      report("refused", "The token has changed. Reload to enter the new one.");
      return;
    }
    if (response.status !== 304) {
      // A proxy's page for an error has no such header.
      if (!response.headers.get("Content-Security-Policy") || response.status === 500) throw new Error(response.statusText);
      show(await response.text());
      tag = response.headers.get("ETag");
    }
    reportAnswer();
  } catch {
    if (own.signal.aborted) return;
    report("off", `Offline since ${new Date().toLocaleTimeString([], { timeStyle: "short" })}`);
  }
  timer = setTimeout(refresh, pace);
}

filter?.addEventListener("input", () => {
  clearTimeout(timer);
  request?.abort();
  timer = setTimeout(() => {
    history.replaceState(null, "", `?${new URLSearchParams(new FormData(filter.form))}`);
    refresh();
  }, 150);
});

// Back and Forward change the address with no new page, or bring an old page back, so the address decides what is shown.
function followAddress() {
  if (filter) filter.value = new URLSearchParams(location.search).get("q") ?? "";
  refresh();
}

main.addEventListener("click", async (event) => {
  const button = event.target.closest(".copy");
  if (!button) return;
  const code = button.previousElementSibling;
  // The clipboard is closed to a page on plain HTTP from another machine, where selecting is all that can be done.
  getSelection().selectAllChildren(code);
  const copied = await navigator.clipboard?.writeText(code.textContent).then(() => true, () => false);
  button.firstChild.data = copied ? "Copied" : "Selected";
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === filter) {
    if (event.key === "Escape" && !filter.value) filter.blur();
  } else if (event.key === "/" && filter) {
    event.preventDefault();
    filter.select();
    filter.focus();
  } else if (event.key === "j" || event.key === "k") {
    const titles = [...main.querySelectorAll("#waiting .title, #tickets .title")];
    const at = titles.indexOf(document.activeElement.closest("li")?.querySelector(".title"));
    titles[at + (event.key === "j" ? 1 : -1)]?.focus();
  } else if (event.key === "n" || event.key === "p") {
    const list = document.activeElement.closest("#waiting") ?? document.getElementById("tickets");
    list?.querySelector(event.key === "n" ? "[rel=next][href]" : "[rel=prev][href]")?.click();
  }
});

document.addEventListener("toggle", (event) => event.target.id === "agent" && follow(), true);
document.addEventListener("visibilitychange", refresh);
addEventListener("popstate", followAddress);
addEventListener("pageshow", (event) => (event.persisted || performance.getEntriesByType("navigation")[0]?.type === "back_forward") && followAddress());
follow();
reportAnswer();
timer = setTimeout(refresh, pace);
