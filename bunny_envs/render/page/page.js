// The lobby, a game against agents, and a replay. The server decides all that is shown.

import { cardFace, element, fitTable, paintTable, seatName } from "./table.js";

const $ = (id) => document.getElementById(id);
const SHORTCUTS = 9;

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

// Runs one task at a time, in order, and shows its error.
let queue = Promise.resolve();
let waiting = 0;
function run(task) {
  waiting += 1;
  document.body.ariaBusy = "true";
  queue = queue
    .then(() => ($("error").hidden = true))
    .then(task)
    .catch((error) => Object.assign($("error"), { textContent: error.message, hidden: false }))
    .finally(() => (document.body.ariaBusy = String(--waiting > 0)));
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
}

function showBoard(shown) {
  $("board").hidden = $("show-rules").hidden = !shown;
  $("new-game").hidden = !shown || !game;
  $("lobby").hidden = shown;
}

function paint(view, use) {
  document.title = $("title").textContent = view.title;
  showBoard(true);
  const legal = new Set(use ? view.moves : []);
  const inspect = (zone) => openSheet(zone.name, zone.cards);
  paintTable($("felt"), view, about.players, { legal, use, inspect });
  const lines = [...view.log].reverse();
  $("log").replaceChildren(...lines.map((line, age) => element("li", age < view.news ? "new" : "", line)));
  $("log").scrollTop = 0;
}

function say(status, prompt) {
  $("status").textContent = status;
  $("prompt").textContent = prompt;
}

function sayResult(view) {
  const [how, payoffs] = view.result.split(": ");
  const own = view.viewer === null ? "" : `. Your payoff: ${payoffs.split(", ")[view.viewer].split(" ")[1]}`;
  say(how + own, payoffs.replace(/ (?=[+-])/g, "\u00a0"));
}

// Playing

function openGame(opened) {
  ({ about } = game = opened);
  history.replaceState(null, "", `#${game.key}`);
  fill($("adviser"), game.agents);
  showView(game.view);
}

function showView(view) {
  Object.assign(game, { view, chances: new Map() });
  paint(view, (card, moves) => (moves.length === 1 ? play(moves[0]) : offer(moves, card)));
  $("advice").textContent = "";
  $("legend").textContent = view.legend;
  $("hinting").hidden = Boolean(view.result);
  offer(view.moves);
}

// Lists these moves: all that are legal, or those of one card.
function offer(moves, card) {
  const { view, chances } = game;
  const turn = view.scene.turn === view.viewer ? "Your move" : `Your move, in ${seatName(view.scene.turn)}'s turn`;
  if (view.result) sayResult(view);
  else say(turn, card ? `What will you do with ${card.name}?` : view.scene.prompt);

  const buttons = moves.map((move, place) => {
    const key = place < SHORTCUTS && element("kbd", "", String(place + 1));
    const button = element("button", "move", key, element("span", "", move));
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
  (buttons[0] ?? $("status")).focus({ preventScroll: true });
}

function play(name) {
  if (waiting) return; // a second click was meant for the position that is being left
  run(async () => {
    try {
      showView(await ask("POST", `games/${game.key}/move`, { name, made: game.view.made }));
    } catch (error) {
      if (error.status === 409) openGame(await ask("GET", `games/${game.key}`));
      throw error;
    }
  });
}

async function hint() {
  const agent = $("adviser").value;
  const { moves, value } = await ask("GET", `games/${game.key}/hint?${new URLSearchParams({ agent })}`);
  game.chances = new Map(moves);
  const worth = value === null ? "" : `, and expects a payoff of ${value.toFixed(2)}`;
  $("advice").textContent = `${agent} favours "${moves[0][0]}"${worth}.`;
  offer([...game.chances.keys()]);
}

async function startLobby(start) {
  const games = new Map(start.games.map((entry) => [entry.name, entry]));
  async function refresh(players = $("players").value, seat = $("seat").value) {
    const chosen = games.get($("game").value);
    $("summary").replaceChildren(...paragraphs(chosen.summary));
    fill($("players"), chosen.players, players);
    fill($("seat"), [...Array(Number($("players").value)).keys()], seat, seatName);
    const table = new URLSearchParams({ game: chosen.name, players: $("players").value });
    const picked = $("opponents").selectedIndex > 0 ? $("opponents").value : null;
    fill($("opponents"), await ask("GET", `agents?${table}`), picked);
  }
  async function deal() {
    const [players, seat] = [Number($("players").value), Number($("seat").value)];
    const wish = { game: $("game").value, players, seat, opponents: $("opponents").value };
    const dealt = await ask("POST", "games", wish);
    if (game) await ask("DELETE", `games/${game.key}`);
    openGame(dealt);
  }
  $("game").onchange = $("players").onchange = () => run(() => refresh());
  $("lobby").onsubmit = (event) => {
    event.preventDefault();
    run(deal);
  };
  $("new-game").onclick = () => {
    $("resume").hidden = false;
    showBoard(false);
    $("game").focus();
  };
  $("resume").onclick = () => showView(game.view);
  $("hint").onclick = () => run(hint);
  $("all-moves").onclick = () => offer(game.view.moves);

  fill($("game"), [...games.keys()], null, (name) => games.get(name).title);
  await refresh(start.players, start.seat);
  showBoard(false);
  $("game").focus();
  if (location.hash) openGame(await ask("GET", `games/${encodeURIComponent(location.hash.slice(1))}`));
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
    paint(view);
    if (view.result) sayResult(view);
    else if (view.choice) say(`Step ${view.step + 1}`, `Next, ${view.choice}`);
    else say("Unfinished", "The record stops here.");
  }
  const move = (steps) => {
    slider.valueAsNumber += steps;
    run(show);
  };
  slider.max = start.count - 1;
  slider.oninput = () => run(show);
  $("previous").onclick = () => move(-1);
  $("next").onclick = () => move(1);
  $("stepping").hidden = false;
  await show();
  slider.focus();
}

function onKey(event) {
  const typing = event.target.matches("select, input") && !/^r$/i.test(event.key);
  if (event.ctrlKey || event.metaKey || event.altKey || typing || $("sheet").open) return;
  const buttons = { r: "show-rules", h: "hint", escape: "all-moves", arrowleft: "previous", arrowright: "next" };
  const key = event.key.toLowerCase();
  const button = /^[1-9]$/.test(key) ? $("moves").children[key - 1] : $(buttons[key]);
  if (button?.offsetParent) {
    event.preventDefault();
    button.click();
  }
}

document.addEventListener("keydown", onKey);
window.addEventListener("resize", () => fitTable($("felt")));
$("show-rules").onclick = () => openSheet("Rules and cards", about.cards, about.rules);
run(async () => {
  const start = await ask("GET", "start");
  await (start.mode === "replay" ? startReplay(start) : startLobby(start));
});
