// The staff's page. It polls the server and draws what it gets. Text only ever goes into textContent.
import WORDS from "./words.js";

const POLL_MS = 2000;
const GAPS_MS = 30000; // That list reads every hand-off.
const RETRIES = 60;
const $ = (id) => document.getElementById(id);

let language = [localStorage.language, ...navigator.languages, "en"].map((tag) => tag?.slice(0, 2)).find((tag) => WORDS[tag]);
let me = null; // Who is signed in.
let view = null; // The conversation on the screen.
let clockOffset = 0; // The server's clock less this device's.
let gapsReadAt = 0;
let polls = 0;
let retries = 0;
let unconfirmed = null; // A reply that may have arrived. It is sent again just as it was.
let publishing = null;
const drafts = new Map();

const say = (key, n) => WORDS[language][key].replace("{n}", () => n);
const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
const chosenPath = () => new URLSearchParams(location.hash.slice(1)).get("path");

async function post(route, body = {}) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`/inbox/${route}`, { ...options, signal: AbortSignal.timeout(30000) });
  clockOffset = Date.parse(response.headers.get("Date")) - Date.now() || 0;
  if (response.status === 204) return null;
  const result = await response.json();
  if (!response.ok) throw Object.assign(new Error(result.error.message), { status: response.status });
  return result;
}

// Drawing

function translate(root) {
  for (const each of root.querySelectorAll("[data-say]")) each.textContent = say(each.dataset.say);
  for (const each of root.querySelectorAll("[data-label]")) each.ariaLabel = say(each.dataset.label);
}

function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function tell(element, text) {
  write(element, text ?? "");
  element.hidden = !text;
}

// Items that stay keep their elements, and so their focus, selection and scroll position.
function drawList(list, template, items, keyOf, fill) {
  const old = new Map([...list.children].map((element) => [element.dataset.key, element]));
  const keys = new Set(items.map(keyOf));
  for (const [key, element] of old) if (!keys.has(key)) element.remove();
  items.forEach((item, at) => {
    const element = old.get(keyOf(item)) ?? $(template).content.firstElementChild.cloneNode(true);
    element.dataset.key = keyOf(item);
    translate(element);
    for (const [name, text] of Object.entries(fill(item, element))) write(element.querySelector(`.${name}`), text);
    if (list.children[at] !== element) list.insertBefore(element, list.children[at] ?? null);
  });
}

function nameOf(person) {
  if (!person) return say("anonymous");
  return /^visitor-[0-9a-f]{24}$/.test(person) ? say("visitor", person.slice(8, 12).toUpperCase()) : person;
}

function waited(since) {
  const minutes = Math.floor((Date.now() + clockOffset - Date.parse(since)) / 60000);
  if (!(minutes >= 1)) return say("now");
  const [count, unit] = minutes < 60 ? [minutes, "minute"] : minutes < 2880 ? [minutes / 60, "hour"] : [minutes / 1440, "day"];
  return Math.floor(count).toLocaleString(language, { style: "unit", unit });
}

function when(time) {
  const moment = new Date(time ?? NaN);
  if (isNaN(moment)) return "";
  const isToday = moment.toDateString() === new Date().toDateString();
  return moment.toLocaleString(language, { timeStyle: "short", dateStyle: isToday ? undefined : "medium" });
}

function drawScreen() {
  const onGaps = location.hash === "#gaps";
  $("loading").hidden = true;
  $("sign-in").hidden = Boolean(me);
  $("tabs").hidden = $("sign-out").hidden = !me;
  $("desk").hidden = !me || onGaps;
  $("gaps").hidden = !me || !onGaps;
  $("tab-waiting").ariaCurrent = onGaps ? null : "page";
  $("tab-gaps").ariaCurrent = onGaps ? "page" : null;
  document.body.classList.toggle("chosen", Boolean(me && view));
  $("conversation").hidden = !view;
  $("unchosen").hidden = Boolean(view);
}

function drawQueue(rows) {
  const count = rows.filter((row) => row.since).length;
  const hasSites = new Set(rows.map((row) => row.site)).size > 1;
  document.title = count ? `(${count}) ${say("inbox")}` : say("inbox");
  tell($("count"), count ? String(count) : "");
  $("nobody").hidden = rows.length > 0;
  const keyOf = (row) => JSON.stringify([row.site, row.person, row.conversation, row.handoffs[0]]);
  drawList($("rows"), "row", rows, keyOf, (row, element) => {
    const link = element.firstElementChild;
    link.href = `#${new URLSearchParams({ path: row.path })}`;
    link.ariaCurrent = row.path === view?.open?.path ? "true" : null;
    element.querySelector(".state").classList.toggle("urgent", row.paused && Boolean(row.since));
    const state = row.since ? (row.paused ? "wantsStaff" : "openQuestions") : "replied";
    return { who: nameOf(row.person), wait: row.since ? waited(row.since) : "", text: row.text, state: say(state), site: hasSites ? row.site : "" };
  });
}

function drawConversation(isNew) {
  const { open } = view;
  const scroller = $("scroller");
  const follows = isNew || scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;
  write($("who"), nameOf(view.person));
  write($("state"), `${view.site} · ${say(!open ? "closed" : open.paused ? "withStaff" : "withBot")}`);
  write($("person"), view.person ?? "");
  write($("release"), say(open?.paused ? "release" : "close"));
  write($("reply-hint"), say(!open ? "isClosed" : me.read_only ? "readOnly" : view.is_conversation ? "holds" : "noConversation"));
  const mayWrite = Boolean(open) && !me.read_only;
  $("release").hidden = $("reply").querySelector("button").hidden = !mayWrite;
  $("text").hidden = !mayWrite && !$("text").value;
  $("text").placeholder = say("yourReply");

  drawList($("messages"), "message", view.messages, (said) => said.id, (said, element) => {
    const role = ["assistant", "staff"].includes(said.role) ? said.role : "user";
    element.className = role;
    const text = said.pages.reduce((rest, page) => rest.replace(`: ${page.url}`, ""), said.text); // They are beside it.
    return { by: [say(role), when(said.time)].filter(Boolean).join(" · "), text };
  });
  $("open-questions").hidden = !view.questions.length;
  drawList($("questions"), "open-question", view.questions, (each) => each.path, (each, element) => {
    offerPublishing(element, each.path, each.question, "");
    return { text: each.question };
  });
  $("no-pages").hidden = view.nearest.length > 0;
  drawList($("pages"), "page", view.nearest, (page) => page.path, (page, element) => {
    Object.assign(element.querySelector("a"), { href: page.url ?? "", hidden: !page.url });
    return { title: page.title, text: page.text };
  });
  if (follows) scroller.scrollTop = scroller.scrollHeight;
}

function drawGaps(gaps) {
  const hasSites = new Set(gaps.map((gap) => gap.site)).size > 1;
  tell($("no-gaps"), gaps.length ? "" : say("noGaps"));
  drawList($("gap-list"), "gap", gaps, (gap) => gap.path, (gap, element) => {
    const [question, ...others] = gap.questions;
    const isOutdated = gap.outdated.length > 0;
    write(element.querySelector("button"), say(isOutdated ? "review" : "publishOpen"));
    offerPublishing(element, gap.path, question, gap.answer ?? "");
    const waits = isOutdated ? say("outdated") : gap.waiting ? say("stillWaiting", gap.waiting) : "";
    return { text: question, others: others.slice(0, 5).join("\n"), asked: say("asked", gap.asked), waits, site: hasSites ? gap.site : "" };
  });
}

// Reading

async function refresh() {
  const poll = ++polls;
  const path = chosenPath();
  try {
    me ??= await post("v1/whoami");
    const wantsGaps = location.hash === "#gaps" && Date.now() - gapsReadAt > GAPS_MS;
    const [queue, shown, gaps] = await Promise.all([
      post("v1/handoff/waiting"),
      path && post("v1/handoff/show", { name: path }).catch((error) => (error.status === 404 ? null : Promise.reject(error))),
      wantsGaps && post("v1/handoff/gaps"),
    ]);
    if (poll !== polls) return; // A later one has overtaken it.
    const isNew = shown && view?.path !== path;
    view = shown && { ...shown, path };
    drawScreen();
    drawQueue(queue.waiting);
    write($("unchosen"), path ? say("gone") : queue.waiting.length ? say("choose") : "");
    if (isNew) $("text").value = drafts.get(draftKey()) ?? "";
    if (view) drawConversation(isNew);
    if (isNew) $("who").focus();
    if (gaps) {
      gapsReadAt = Date.now();
      drawGaps(gaps.gaps);
    }
    tell($("trouble"), "");
  } catch (error) {
    if (error.status === 401) return signedOut();
    tell($("trouble"), error.status ? `${say("failed")} ${error.message}` : say("offline"));
  }
}

// The token may only be away for a moment, as while its vault is restored. So a session that ended is tried again.
function signedOut() {
  if (me) tell($("sign-in").querySelector(".error"), say("ended"));
  if (me) retries = RETRIES;
  const isNew = $("sign-in").hidden;
  me = view = null;
  for (const list of ["rows", "messages", "gap-list"]) $(list).replaceChildren();
  $("publish").close();
  tell($("trouble"), "");
  document.title = say("inbox");
  drawScreen();
  if (isNew) $("token").focus();
}

async function keepFresh() {
  if (me || $("sign-in").hidden || retries-- > 0) await refresh();
  setTimeout(keepFresh, POLL_MS);
}

// Writing

const draftKey = () => (view.is_conversation ? JSON.stringify([view.site, view.person]) : view.path);

// Runs one action of a form at a time, and shows in that form why it failed.
async function attempt(form, action, reasons = {}) {
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  tell(form.querySelector(".error"), "");
  try {
    await action();
  } catch (error) {
    const reason = reasons[error.status] ?? (error.status ? null : "notSent");
    tell(form.querySelector(".error"), reason ? say(reason) : `${say("failed")} ${error.message}`);
  }
  form.ariaBusy = null;
}

function onSubmit(form, action, reasons) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(form, action, reasons);
  });
}

onSubmit($("sign-in"), async () => {
  await post("sign-in", { token: $("token").value });
  $("token").value = "";
  await refresh();
}, { 401: "wrongToken", 403: "notStaff" });

onSubmit($("reply"), async () => {
  const [key, text] = [draftKey(), $("text").value.trim()];
  if (!text) return;
  if (unconfirmed?.key !== key || unconfirmed.body.text !== text) {
    unconfirmed = { key, body: { name: view.open.path, person: view.open.person, text, hold: true, request_id: newId() } };
  }
  await post("v1/handoff/answer", unconfirmed.body);
  unconfirmed = null;
  drafts.delete(key);
  if (view && draftKey() === key && $("text").value.trim() === text) $("text").value = "";
  $("scroller").scrollTop = $("scroller").scrollHeight;
  await refresh();
});

$("release").onclick = () => attempt($("reply"), async () => {
  // Releasing leaves the customer's unanswered questions open, to be answered or closed next.
  const { paused, path, handoffs } = view.open;
  for (const name of paused ? [path] : handoffs) await post("v1/handoff/release", { name });
  if (paused && handoffs.length > 1) return refresh();
  location.hash = "";
  $("queue").focus();
});

function offerPublishing(element, name, question, answer) {
  const button = element.querySelector("button");
  button.hidden = me.read_only;
  button.onclick = () => {
    publishing = { name, question };
    $("question").value = question;
    $("answer").value = answer;
    tell($("publish").querySelector(".error"), "");
    needPreview();
    $("publish").showModal();
  };
}

function needPreview() {
  publishing.id = null;
  $("preview").hidden = true;
  write($("confirm"), say("preview"));
}

onSubmit($("publish").firstElementChild, async () => {
  const [name, text, question] = [publishing.name, $("answer").value.trim(), $("question").value.trim()];
  if (publishing.id) {
    // The customer's own words are not copied, so that forgetting them still removes those.
    const own = question.replace(/\s/g, "") === publishing.question.replace(/\s/g, "") ? null : question;
    await post("v1/handoff/answer", { name, text, question: own, publish: true, request_id: publishing.id });
    $("publish").close();
    gapsReadAt = 0;
    return refresh();
  }
  const preview = await post("v1/handoff/preview", { name, text });
  if (text !== $("answer").value.trim()) return;
  publishing.id = newId();
  write($("public"), preview.text);
  write($("reach"), `${say("reach", preview.askers)} ${preview.is_masked ? say("masked") : ""}`);
  write($("confirm"), say("publish"));
  $("preview").hidden = false;
});

$("answer").oninput = needPreview;
$("cancel").onclick = () => $("publish").close();
$("text").oninput = () => drafts.set(draftKey(), $("text").value);
$("text").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("reply").requestSubmit();
};
$("rows").onkeydown = (event) => {
  const row = event.target.closest("li");
  const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.firstElementChild.focus();
};
$("sign-out").onclick = () => post("sign-out").then(() => location.replace("/inbox"), () => tell($("trouble"), say("offline")));
$("language").onchange = () => {
  language = localStorage.language = $("language").value;
  showLanguage();
  if (me) reread();
};

function showLanguage() {
  document.documentElement.lang = $("language").value = language;
  document.title = say("inbox");
  translate(document);
}

function reread() {
  gapsReadAt = 0;
  tell($("reply").querySelector(".error"), "");
  if (!$("gap-list").children.length) tell($("no-gaps"), say("loading"));
  if (!chosenPath()) view = null;
  drawScreen();
  refresh();
}

const wide = matchMedia("(min-width: 1101px)");
wide.onchange = () => ($("context").open = wide.matches);
wide.onchange();
new ResizeObserver(([{ target }]) => (target.scrollTop = target.scrollHeight)).observe($("scroller"));
addEventListener("hashchange", reread);
showLanguage();
keepFresh();
