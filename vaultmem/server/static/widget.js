// A site's chat box. It lives in a shadow root, apart from the page's styles. Text only ever goes into text nodes.
(() => {
  const script = document.currentScript;
  const site = script.dataset.site;
  const endpoint = new URL(`/widget?${new URLSearchParams({ site })}`, script.src);
  const MESSAGE_CHARS = 1000;
  const POLL_MS = { waiting: 2000, idle: 20000 };

  // `toBot` is sent as the visitor's message, so the bot must know that wording.
  const WORDS = {
    en: { open: "Ask us", close: "Close the chat", intro: "Ask a question. An automatic assistant answers from this site's pages, and you can ask for a person at any time.", write: "Your message", send: "Send", user: "You", assistant: "Assistant", staff: "Our team", paused: "This conversation is with our team.", toBot: "Back to the bot", sending: "Sending…", offline: "Not sent yet. We will keep trying.", busy: "Too many messages just now. Yours will be sent shortly.", tooLong: "That is too long. Please send up to 1,000 characters at a time.", refused: "That could not be sent. Please reword it, or contact us another way." },
    es: { open: "Pregúntanos", close: "Cerrar el chat", intro: "Haz tu pregunta. Un asistente automático responde con las páginas de este sitio, y puedes pedir una persona cuando quieras.", write: "Tu mensaje", send: "Enviar", user: "Tú", assistant: "Asistente", staff: "Nuestro equipo", paused: "Nuestro equipo lleva esta conversación.", toBot: "Volver al bot", sending: "Enviando…", offline: "Aún no se ha enviado. Saldrá en cuanto haya conexión.", busy: "Demasiados mensajes por ahora. El tuyo se enviará en breve.", tooLong: "Es demasiado largo. Envía hasta 1000 caracteres cada vez.", refused: "No se ha podido enviar. Escríbelo de otra forma o contáctanos por otro medio." },
    pt: { open: "Fale conosco", close: "Fechar o chat", intro: "Faça a sua pergunta. Um assistente automático responde com as páginas deste site, e você pode pedir uma pessoa quando quiser.", write: "A sua mensagem", send: "Enviar", user: "Você", assistant: "Assistente", staff: "Nossa equipe", paused: "Esta conversa está com a nossa equipe.", toBot: "Voltar ao bot", sending: "Enviando…", offline: "Ainda não foi enviada. Ela segue assim que houver conexão.", busy: "Muitas mensagens agora. A sua será enviada em breve.", tooLong: "Está longo demais. Envie até 1.000 caracteres por vez.", refused: "Não foi possível enviar. Escreva de outro jeito ou fale conosco por outro meio." },
    fr: { open: "Une question ?", close: "Fermer le chat", intro: "Posez votre question. Un assistant automatique répond à partir des pages de ce site, et vous pouvez demander une personne à tout moment.", write: "Votre message", send: "Envoyer", user: "Vous", assistant: "Assistant", staff: "Notre équipe", paused: "Notre équipe suit cette conversation.", toBot: "Revenir au bot", sending: "Envoi…", offline: "Pas encore envoyé. Il partira dès que la connexion reviendra.", busy: "Trop de messages pour l'instant. Le vôtre partira sous peu.", tooLong: "C'est trop long. Envoyez jusqu'à 1 000 caractères à la fois.", refused: "L'envoi a échoué. Reformulez, ou contactez-nous autrement." },
    de: { open: "Fragen Sie uns", close: "Chat schließen", intro: "Stellen Sie Ihre Frage. Ein automatischer Assistent antwortet anhand dieser Website, und Sie können jederzeit nach einem Menschen fragen.", write: "Ihre Nachricht", send: "Senden", user: "Sie", assistant: "Assistent", staff: "Unser Team", paused: "Unser Team führt dieses Gespräch.", toBot: "Zurück zum Bot", sending: "Wird gesendet…", offline: "Noch nicht gesendet. Das geschieht, sobald wir erreichbar sind.", busy: "Gerade zu viele Nachrichten. Ihre wird gleich gesendet.", tooLong: "Das ist zu lang. Bitte senden Sie höchstens 1.000 Zeichen auf einmal.", refused: "Das konnte nicht gesendet werden. Bitte formulieren Sie es anders." },
  };
  const language = [document.documentElement.lang, ...navigator.languages, "en"].map((tag) => tag.slice(0, 2).toLowerCase()).find((tag) => WORDS[tag]);
  const words = WORDS[language];

  const STYLE = `
    :host { all: initial !important; position: fixed !important; z-index: 2147483000 !important; }
    * { box-sizing: border-box; margin: 0; }
    [hidden] { display: none !important; }
    .box { --accent: var(--chat-color, #1f5f5b); color: #1c2423; color-scheme: light; direction: ltr; font: 16px/1.4 system-ui, sans-serif; }
    button, textarea { min-height: 44px; border: 0; font: inherit; }
    button { cursor: pointer; }
    :focus-visible { outline: 2px solid #1c2423; outline-offset: 1px; }
    .launcher, .panel { position: fixed; right: 16px; bottom: 16px; box-shadow: 0 6px 28px #0004; }
    .launcher, header, .send { background: var(--accent); color: #fff; font-weight: 600; }
    .launcher { padding: 12px 22px; border-radius: 26px; }
    .count { margin-left: 8px; padding: 1px 8px; border-radius: 12px; background: #fff; color: #1c2423; font-size: 14px; }
    .panel { display: flex; flex-direction: column; width: 380px; height: min(580px, 100dvh - 32px); overflow: hidden; border-radius: 16px; background: #fff; }
    header { display: flex; align-items: center; justify-content: space-between; padding: 6px 6px 6px 16px; margin-bottom: 6px; }
    .close { width: 44px; background: none; color: inherit; font-size: 24px; outline-color: #fff; }
    .log { flex: 1; display: flex; flex-direction: column; gap: 10px; padding: 14px; overflow-y: auto; overscroll-behavior: contain; outline-offset: -3px; }
    .intro, .by, .status { color: #5a6664; font-size: 14px; }
    .message { max-width: 88%; align-self: start; }
    .by { padding: 0 6px 2px; font-size: 12px; }
    .text { padding: 9px 13px; border-radius: 14px; background: #f0f2f1; white-space: pre-wrap; overflow-wrap: anywhere; }
    .text a { color: var(--accent); }
    .link { display: block; margin-top: 6px; font-weight: 600; }
    .staff .text { background: #fff; box-shadow: inset 0 0 0 2px var(--accent); }
    .user { align-self: end; }
    .user .by { position: absolute; clip-path: inset(50%); }
    .user .text { background: var(--accent); color: #fff; }
    .user, .log { position: relative; }
    .unsent { opacity: .7; }
    .status { padding: 4px 16px; }
    .paused { display: flex; align-items: center; justify-content: space-between; gap: 8px; padding: 0 6px 0 16px; background: #f0f2f1; font-size: 14px; }
    .to-bot { flex: none; padding: 0 10px; background: none; color: var(--accent); font-weight: 600; }
    form { display: flex; align-items: end; gap: 8px; padding: 10px; border-top: 1px solid #dde2e0; }
    textarea { flex: 1; min-width: 0; max-height: 120px; padding: 10px 12px; border: 1px solid #7d8987; border-radius: 10px; background: #fff; color: inherit; resize: none; field-sizing: content; }
    .send { padding: 0 16px; border-radius: 10px; }
    @media (max-width: 480px) { .panel { inset: 0; width: auto; height: 100dvh; border-radius: 0; } }
    @media print { .box { display: none; } }`;

  function make(tag, properties, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  }

  // What outlasts a page: the visitor's id, unsent messages, and what they have seen. A browser may forbid storage.
  const STORE = `vaultmem-chat-${site}`;
  let state = { unsent: [] };
  function load() {
    try { state = JSON.parse(localStorage.getItem(STORE)) ?? state; } catch {}
    return state;
  }
  function save(changes) {
    state = { ...load(), ...changes };
    try { localStorage.setItem(STORE, JSON.stringify(state)); } catch {}
  }
  const randomHex = (bytes) => Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (byte) => byte.toString(16).padStart(2, "0")).join("");

  const count = make("span", { className: "count", hidden: true });
  const launcher = make("button", { className: "launcher", onclick: () => setOpen(true) }, words.open, count);
  const log = make("div", { className: "log", role: "log", ariaLabel: words.open, tabIndex: 0 }, make("p", { className: "intro" }, words.intro));
  const status = make("p", { className: "status", role: "status", hidden: true });
  const paused = make("p", { className: "paused", hidden: true }, words.paused, make("button", { className: "to-bot", onclick: () => send(words.toBot) }, words.toBot));
  const input = make("textarea", { rows: 1, placeholder: words.write, ariaLabel: words.write, dir: "auto" });
  const form = make("form", {}, input, make("button", { className: "send" }, words.send));
  const close = make("button", { className: "close", ariaLabel: words.close, onclick: () => setOpen(false) }, "×");
  const panel = make("div", { className: "panel", role: "dialog", ariaLabel: words.open, hidden: true }, make("header", {}, words.open, close), log, status, paused, form);

  let conversation = { messages: [], paused: false, waiting: false };
  let timer, isBusy, hasRead;
  const drawn = new Map();

  function link(url, text, className = "") {
    const isHere = url.startsWith(`${location.origin}/`);
    return /^https?:\/\//.test(url) ? make("a", { href: url, className, target: isHere ? "" : "_blank", rel: "noopener" }, text) : text;
  }

  // The bot lists pages with their addresses, for channels that have no links. Here those lines become links.
  function bubble({ role, text, links = [] }) {
    const lines = text.split("\n").filter((line) => !links.some(({ title, url }) => line === `- ${title}: ${url}`));
    const parts = role === "user" ? [text] : lines.join("\n").split(/(https?:\/\/\S*[^\s.,;:!?)”"'])/);
    const body = parts.map((part, at) => (at % 2 ? link(part, part) : part));
    const content = make("p", { className: "text", dir: "auto" }, ...body, ...links.map(({ title, url }) => link(url, title, "link")));
    return make("div", { className: `message ${role}` }, make("p", { className: "by" }, words[role] ?? ""), content);
  }

  function draw() {
    const all = [...conversation.messages, ...state.unsent.map((each) => ({ ...each, role: "user", isUnsent: true }))];
    const isNew = all.some(({ id }) => !drawn.has(id));
    for (const [id, element] of drawn) {
      if (all.some((each) => each.id === id)) continue;
      element.remove();
      drawn.delete(id);
    }
    all.forEach((message, at) => {
      if (!drawn.has(message.id)) drawn.set(message.id, bubble(message));
      const element = drawn.get(message.id);
      element.classList.toggle("unsent", Boolean(message.isUnsent));
      if (log.children[at + 1] !== element) log.insertBefore(element, log.children[at + 1] ?? null);
    });
    paused.hidden = !conversation.paused;
    if (isNew) log.scrollTop = log.scrollHeight;
    const replies = conversation.messages.filter(({ role }) => role !== "user").map(({ id }) => id);
    if (!panel.hidden && replies.length && state.seen !== replies.at(-1)) save({ seen: replies.at(-1) });
    const unseen = replies.length - 1 - replies.indexOf(state.seen);
    Object.assign(count, { hidden: !unseen, textContent: unseen });
  }

  function tell(text) {
    Object.assign(status, { hidden: !text, textContent: text });
    if (text) log.scrollTop = log.scrollHeight;
  }

  // Sends the oldest unsent message, or else only reads. A message keeps its id, so a second try stores nothing twice.
  async function exchange() {
    if (isBusy || !load().visitor) return;
    clearTimeout(timer);
    isBusy = true;
    const [message] = state.unsent;
    const drop = () => save({ unsent: load().unsent.filter(({ id }) => id !== message.id) });
    let pause = POLL_MS.waiting;
    try {
      const body = JSON.stringify({ visitor: state.visitor, ...message });
      const response = await fetch(endpoint, { method: "POST", body, credentials: "omit", signal: AbortSignal.timeout(120000) });
      if (response.ok) {
        conversation = await response.json();
        hasRead = true;
        if (message) drop();
        if (message) tell("");
        pause = state.unsent.length ? 0 : conversation.waiting && !document.hidden ? POLL_MS.waiting : POLL_MS.idle;
      } else if (response.status === 429) {
        if (message) tell(words.busy);
        pause = Math.min(response.headers.get("Retry-After") || 5, 60) * 1000;
      } else if (response.status < 500 && message) {
        drop();
        input.value ||= message.text;
        tell(words.refused);
      } else {
        pause = POLL_MS.idle; // Each try that reaches the server counts against the visitor's limit.
        throw new Error();
      }
    } catch {
      if (message) tell(words.offline);
      if (!message && !conversation.waiting && hasRead) pause = POLL_MS.idle;
    }
    isBusy = false;
    draw();
    if (!panel.hidden || conversation.waiting || state.unsent.length) timer = setTimeout(exchange, pause);
  }

  function send(text) {
    save({ visitor: load().visitor ?? randomHex(32), unsent: [...state.unsent, { id: randomHex(12), text }] });
    tell(words.sending);
    draw();
    input.focus();
    exchange();
  }

  function setOpen(isOpen, moveFocus = true) {
    panel.hidden = !isOpen;
    launcher.hidden = isOpen;
    save({ isOpen });
    if (moveFocus) (isOpen ? input : launcher).focus();
    draw();
    log.scrollTop = log.scrollHeight;
    if (isOpen) exchange();
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    const text = input.value.trim();
    if ([...text].length > MESSAGE_CHARS) return tell(words.tooLong);
    input.value = "";
    if (text) send(text);
  };
  panel.onkeydown = (event) => {
    event.stopPropagation(); // The page's own shortcuts must not fire while someone types here.
    if (event.key === "Escape") setOpen(false);
    if (event.key !== "Enter" || event.target !== input || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };

  function start() {
    const host = document.createElement("vaultmem-chat");
    const root = host.attachShadow({ mode: "open" });
    const sheet = new CSSStyleSheet(); // Unlike a style element, this works under a page's strict content policy.
    sheet.replaceSync(STYLE);
    root.adoptedStyleSheets = [sheet];
    root.append(make("div", { className: "box", lang: language }, launcher, panel));
    document.body.append(host);
    if (load().isOpen && !matchMedia("(max-width: 480px)").matches) setOpen(true, false); // On a phone it would hide the page.
    new ResizeObserver(() => (log.scrollTop = log.scrollHeight)).observe(log); // As when a phone's keyboard opens.
    exchange();
    document.addEventListener("visibilitychange", () => document.hidden || exchange());
  }

  // Nothing is shown on a page that the site has not named. The browser then hides the response, and the fetch fails.
  function startIfOn() {
    fetch(endpoint, { method: "POST", credentials: "omit" }).then(start, () => {
      if (load().visitor) start();
      else console.warn(`The chat box is off, or its server is down. Run: vaultmem site widget SITE --origin ${location.origin}`);
    });
  }
  if (document.body) startIfOn();
  else addEventListener("DOMContentLoaded", startIfOn);
})();
