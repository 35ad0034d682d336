// The lobby, a game against agents, and a replay. The server decides all that is shown.

import { signalOverflow } from "./overflow.js";
import { cardFace, element, fitTable, paintTable, seatName } from "./table.js";

const $ = (id) => document.getElementById(id);
const SHORTCUTS = 9;
const LONG_LABEL = 55; // a move with more letters gets a row of its own on a phone
const PROGRESS_TICK = 500; // milliseconds
const DOUBLE_CLICK = 250; // milliseconds; clicks further apart are each meant
const SAME_SPOT = 10; // pixels
const DEALING = "Dealing. A game is compiled when it is first played, which can take a minute.";
const PLAYING = "The others are playing.";
const MIXED = ""; // in the menu of opponents, when the seats have different ones

let about = null; // the rules, cards and players of the game on show
let game = null; // its key and latest view, unless it is a replay

async function ask(method, path, body) {
  const request = { method, headers: { "Content-Type": "application/json" } };
  const response = await fetch(`api/${path}`, { ...request, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  const data = await response.json().catch(() => ({ detail: "The server failed: see its terminal." }));
  if (!response.ok) throw Object.assign(new Error(data.detail), { status: response.status });
  return data;
}

// Runs one task at a time, in order, and shows its error. A slow one shows what it is `doing`.
let queue = Promise.resolve();
let waiting = 0;
function run(task, doing = "Waiting for the server.") {
  waiting += 1;
  document.body.ariaBusy = "true";
  queue = queue
    .then(() => ($("error").hidden = true))
    .then(() => withProgress(task, doing))
    .catch((error) => Object.assign($("error"), { textContent: error.message, hidden: false }))
    .finally(() => (document.body.ariaBusy = String(--waiting > 0)));
}

async function withProgress(task, doing) {
  const start = Date.now();
  const ticker = setInterval(() => {
    $("progress").hidden = false;
    $("progress").lastChild.textContent = `${doing} ${Math.round((Date.now() - start) / 1000)} s`;
  }, PROGRESS_TICK);
  try {
    await task();
  } finally {
    clearInterval(ticker);
    $("progress").hidden = true;
  }
}

const paragraphs = (text) => text.split("\n\n").map((part) => element("p", "", part));

function fill(select, values, wanted, label = String) {
  select.replaceChildren(...values.map((value) => new Option(label(value), value)));
  if (values.map(String).includes(String(wanted))) select.value = wanted;
}

function openSheet(title, cards, text = "") {
  $("sheet-title").textContent = title;
  const faces = element("div", "cards", ...cards.map((card) => cardFace(card)));
  faces.dataset.size = "full";
  $("sheet-body").replaceChildren(...(text ? paragraphs(text) : []), faces);
  $("sheet").showModal();
  $("sheet").scrollTop = 0;
  signalOverflow();
}

function showBoard(shown) {
  $("board").hidden = $("show-rules").hidden = !shown;
  $("new-game").hidden = !shown || !game;
  $("hinting").hidden = !shown || !game || Boolean(game.view.result);
  $("lobby").hidden = shown;
}

function paint(view, use) {
  document.title = $("title").textContent = view.title;
  showBoard(true);
  const legal = new Set(use ? view.moves : []);
  const inspect = (zone, card, own) => {
    const cards = zone.stack ? zone.cards.toReversed() : zone.cards;
    const idle = view.result ? "The game is over." : `It has no part in this decision. ${view.scene.prompt}`;
    const why = use && card && ((!view.result && card.caution) || (own && idle));
    openSheet(zone.name, cards, why ? `${card.name}: ${why}` : "");
  };
  paintTable($("felt"), view, about.players, { legal, use, inspect });
  const lines = [...view.log].reverse();
  $("log").replaceChildren(...lines.map((line, age) => element("li", age < view.news ? "new" : "", line)));
  $("log").scrollTop = 0;
  signalOverflow();
}

function say(status, situation, prompt) {
  $("status").textContent = status;
  $("situation").textContent = situation;
  $("prompt").textContent = prompt;
}

// A game that gives no reason for its ending shows the payoffs.
const sayResult = (view) => say(view.headline, view.verdict || view.result, "");

// The file holds the seed, so it is offered only once the game has ended.
function showUnsaved(key, why, ended = true) {
  $("unsaved").hidden = !why;
  $("download").hidden = !ended;
  $("unsaved").firstElementChild.textContent = `The recording failed. ${why}`;
  $("download").href = `api/games/${key}/replay`;
}

// Playing

function openGame(opened) {
  ({ about } = game = opened);
  history.replaceState(null, "", `#${game.key}`);
  const advisers = [sessionStorage.adviser, ...game.agents.filter((agent) => agent !== "random")];
  fill($("adviser"), game.agents, advisers.find((agent) => game.agents.includes(agent)));
  showView(game.view);
}

function showView(view) {
  Object.assign(game, { view, chances: new Map() });
  // A click on a card never plays it. It lists the card's moves, which say what they cost.
  paint(view, (card, moves) => offer(moves, card));
  if (view.unsaved || game.unsaved) showUnsaved(game.key, view.unsaved, Boolean(view.result));
  game.unsaved = view.unsaved;
  const peekers = about.peekers.map((seat) => `${seatName(seat)} sees hidden cards.`);
  $("trouble").textContent = [view.trouble, ...peekers].join(" ").trim();
  $("retry").hidden = !view.trouble || Boolean(view.result);
  $("advice").textContent = "";
  $("legend").textContent = Object.keys(view.labels).length ? "" : view.legend;
  scrollTo(0, 0);
  offer(view.moves);
}

const labelOf = (move) => (Object.hasOwn(game.view.labels, move) ? game.view.labels[move] : move);

// Lists these moves: all that are legal, or those of one card.
function offer(moves, card) {
  const { view, chances } = game;
  const turn = view.scene.turn === view.viewer ? "Your move" : `Your move, in ${seatName(view.scene.turn)}'s turn`;
  if (view.result) sayResult(view);
  else if (!moves.length) say("Waiting", "", "");
  else if (card) say(turn, `${card.name}${card.note && ` (${card.note})`}: ${card.text}`, card.caution || view.scene.prompt);
  else say(turn, view.scene.situation, view.scene.prompt);

  const buttons = moves.map((move, place) => {
    const key = place < SHORTCUTS && element("kbd", "", String(place + 1));
    const button = element("button", "move", key, element("span", "", labelOf(move)));
    button.value = move;
    button.classList.toggle("wordy", labelOf(move).length > LONG_LABEL);
    if (chances.has(move)) {
      button.append(element("b", "chance", `${Math.round(100 * chances.get(move))}%`));
      button.style.setProperty("--chance", `${100 * chances.get(move)}%`);
    }
    button.onclick = () => play(move);
    return button;
  });
  $("moves").replaceChildren(...buttons);
  $("moves").scrollTop = 0;
  $("all-moves").hidden = !card;
  if (!card) $("felt").querySelector(".chosen")?.classList.remove("chosen");
  (buttons[0] ?? $("status")).focus({ preventScroll: true });
  signalOverflow();
}

// Asks about the position on show. If another tab has played on, this one catches up instead.
async function askHere(method, path, body) {
  try {
    return await ask(method, `games/${game.key}/${path}`, body);
  } catch (error) {
    if (error.status === 409) openGame(await ask("GET", `games/${game.key}`));
    throw error;
  }
}

function play(name) {
  if (waiting) return; // a second click was meant for the position that is being left
  run(async () => showView(await askHere("POST", "move", { name, made: game.view.made })), PLAYING);
}

// The moves keep their places and number keys. The favourite gets the focus, so Enter plays it.
async function hint() {
  const query = new URLSearchParams({ agent: $("adviser").value, made: game.view.made });
  const { adviser, moves, value } = await askHere("GET", `hint?${query}`);
  const [[best]] = moves;
  game.chances = new Map(moves);
  const worth = value === null ? "" : `, and expects a payoff of ${value.toFixed(2)}`;
  $("advice").textContent = `${adviser} favours "${labelOf(best)}"${worth}.`;
  offer(game.view.moves);
  [...$("moves").children].find((button) => button.value === best)?.focus();
}

async function startLobby(start) {
  const games = new Map(start.games.map((entry) => [entry.name, entry]));
  const rivals = () => [...$("rivals").querySelectorAll("select")];
  let agents = [];

  // One menu for each other seat, and one that sets them all.
  function seatRivals(wanted) {
    const seats = [...Array(Number($("players").value)).keys()].filter((seat) => seat !== Number($("seat").value));
    const menus = seats.map((seat, place) => {
      const menu = element("select", "");
      fill(menu, agents, wanted[place] ?? wanted[0]);
      menu.onchange = summarise;
      return element("label", "", seatName(seat), menu);
    });
    $("rivals").replaceChildren(...menus);
    summarise();
  }
  function summarise() {
    const [first, ...rest] = rivals().map((menu) => menu.value);
    const mixed = rest.some((agent) => agent !== first);
    fill($("opponents"), mixed ? [MIXED, ...agents] : agents, mixed ? MIXED : first, (name) => name || "One for each seat");
    $("each-seat").open ||= mixed;
  }
  async function refresh(players = $("players").value, seat = $("seat").value, wanted = null) {
    const chosen = games.get($("game").value);
    $("summary").replaceChildren(...paragraphs(chosen.summary));
    fill($("players"), chosen.players, players);
    fill($("seat"), [...Array(Number($("players").value)).keys()], seat, seatName);
    const table = new URLSearchParams({ game: chosen.name, players: $("players").value });
    const picked = $("opponents").value === agents[0] ? [] : rivals().map((menu) => menu.value);
    agents = await ask("GET", `agents?${table}`);
    seatRivals(wanted ?? picked);
  }
  async function deal() {
    const [players, seat] = [Number($("players").value), Number($("seat").value)];
    const wish = { game: $("game").value, players, seat, opponents: rivals().map((menu) => menu.value) };
    const dealt = await ask("POST", "games", wish);
    if (game) showUnsaved(game.key, (await ask("DELETE", `games/${game.key}`))?.unsaved);
    openGame(dealt);
  }
  function startDeal() {
    $("deal").disabled = true;
    run(() => deal().finally(() => ($("deal").disabled = false)), DEALING);
  }

  $("game").onchange = $("players").onchange = () => run(() => refresh());
  $("seat").onchange = () => seatRivals(rivals().map((menu) => menu.value));
  $("opponents").onchange = () => $("opponents").value !== MIXED && seatRivals([$("opponents").value]);
  $("lobby").onsubmit = (event) => {
    event.preventDefault();
    if (game && !game.view.result) $("leaving").showModal();
    else startDeal();
  };
  $("leaving-fate").textContent = start.records
    ? "It will be recorded as far as it got, but you cannot play it on."
    : "You cannot come back to it.";
  $("leave").onclick = () => {
    $("leaving").close();
    startDeal();
  };
  $("new-game").onclick = () => {
    $("resume").hidden = false;
    showBoard(false);
    $("game").focus();
  };
  $("resume").onclick = $("stay").onclick = () => {
    $("leaving").close();
    showView(game.view);
  };
  $("hint").onclick = () => run(hint, "Thinking.");
  $("adviser").onchange = () => (sessionStorage.adviser = $("adviser").value);
  $("retry").onclick = () => run(async () => showView(await askHere("POST", "retry")), PLAYING);
  $("all-moves").onclick = () => offer(game.view.moves);

  fill($("game"), [...games.keys()], null, (name) => games.get(name).title);
  await refresh(start.players, start.seat, start.opponents);
  showBoard(false);
  $("game").focus();
  if (!location.hash) return;
  const opened = await ask("GET", `games/${encodeURIComponent(location.hash.slice(1))}`);
  $("game").value = opened.wish.game;
  await refresh(opened.wish.players, opened.wish.seat, opened.wish.opponents);
  openGame(opened);
}

// Replaying

async function startReplay(start) {
  ({ about } = start);
  const slider = $("place");
  let shown = null;
  async function show() {
    if (shown === slider.value) return;
    const place = slider.value;
    const view = await ask("GET", `moments/${place}`);
    shown = place;
    history.replaceState(null, "", `#${view.step + 1}`);
    paint(view);
    $("step").textContent = `Step ${view.step + 1} of ${start.first_step + start.count}`;
    if (view.result) sayResult(view);
    else if (view.choice) say("Next move", view.scene.situation, view.choice);
    else say("Unfinished", "The record stops here.", "");
  }
  const goTo = (place) => {
    slider.valueAsNumber = place;
    run(show);
  };
  slider.max = start.count - 1;
  slider.valueAsNumber = (Number.parseInt(location.hash.slice(1)) || 0) - 1 - start.first_step;
  slider.oninput = () => run(show);
  $("first").onclick = () => goTo(0);
  $("previous").onclick = () => goTo(slider.valueAsNumber - 1);
  $("next").onclick = () => goTo(slider.valueAsNumber + 1);
  $("last").onclick = () => goTo(start.count - 1);
  $("stepping").hidden = false;
  await show();
  slider.focus({ preventScroll: true });
}

const KEYS = {
  r: "show-rules",
  h: "hint",
  escape: "all-moves",
  arrowleft: "previous",
  arrowright: "next",
  home: "first",
  end: "last",
};

function onKey(event) {
  // A held key would make move after move, by its number or on the button that has the focus.
  if (event.repeat && game && /^([1-9h ]|Enter)$/.test(event.key)) return event.preventDefault();
  const typing = event.target.matches("select, input") && event.key.length > 1; // arrows, Home, End
  if (event.ctrlKey || event.metaKey || event.altKey || typing || document.querySelector("dialog[open]")) return;
  const key = event.key.toLowerCase();
  const button = /^[1-9]$/.test(key) ? $("moves").children[key - 1] : $(KEYS[key]);
  if (button?.offsetParent) {
    event.preventDefault();
    button.click();
  }
}

// The second click of a double click would land on whatever the first one brought up.
// The browser's own count of clicks is no guide, since it runs on through a steady series.
let lastClick = null;
function onClick(event) {
  if (!event.detail || event.target.closest("#stepping")) return; // a key, or paging through a replay
  const last = lastClick;
  lastClick = event;
  const near = last && Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) < SAME_SPOT;
  if (!near || event.timeStamp - last.timeStamp >= DOUBLE_CLICK) return;
  event.preventDefault();
  event.stopPropagation();
}

document.addEventListener("keydown", onKey);
document.addEventListener("click", onClick, { capture: true });
document.addEventListener("scroll", signalOverflow, { capture: true });
window.addEventListener("resize", () => {
  fitTable($("felt"));
  signalOverflow();
});
$("show-rules").onclick = () => openSheet("Rules and cards", about.cards, about.rules);
run(async () => {
  const start = await ask("GET", "start");
  await (start.mode === "replay" ? startReplay(start) : startLobby(start));
});
