// Paints a frame. Text from the server only ever becomes text nodes.

const LONGEST_RANK = 2;
const LONG_TEXT = 90; // a card with more letters is made wider, not very tall
const FANNED = 5; // the most backs drawn side by side

// The sizes of the viewer's cards, the table's and the other seats'.
const SIZES = [
  ["full", "full", "small"],
  ["full", "small", "small"],
  ["full", "full", "chip"],
  ["full", "small", "chip"],
  ["small", "small", "small"],
  ["small", "small", "chip"],
  ["small", "chip", "chip"],
  ["chip", "chip", "chip"],
];
const SCROLLING_SIZES = ["small", "small", "chip"];
const SEAT_WIDTH = { small: 280, chip: 220 };

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter((child) => child !== "" && child !== false));
  return made;
}

export const seatName = (seat) => `player_${seat}`;

export function cardFace(card, tag = "div") {
  const part = (name, text) => text && element("span", name, text);
  const face = element(
    tag,
    `card ${card.tone} ${card.name.length <= LONGEST_RANK ? "rank" : "named"}`,
    part("name", card.name),
    part("badge", card.name.split(" ").includes(card.badge) ? "" : card.badge),
    part("text", card.text),
    part("note", [card.note, card.copies > 1 && `×${card.copies}`].filter(Boolean).join(" ")),
  );
  face.title = card.text;
  face.classList.toggle("wordy", card.text.length > LONG_TEXT);
  return face;
}

// `hand.legal` is the set of moves that cards may offer. A click on a card that has some calls
// `hand.use(card, moves)`, and one on any other calls `hand.inspect(zone)`.
export function paintTable(felt, frame, players, hand) {
  const seats = frame.scene.seats.map((area, seat) => seatMat(frame, area, seat, players, hand));
  const middle = element("div", "middle", ...contents(frame.scene.table, [], hand));
  const own = frame.viewer;
  const others = own === null ? seats : [...seats.slice(own + 1), ...seats.slice(0, own)];
  const grid = element("div", "others", ...others);
  felt.replaceChildren(...(own === null ? [middle, grid] : [grid, middle, seats[own]]));
  fitTable(felt);
}

// Takes the largest cards that need no scrolling, if there are any.
export function fitTable(felt) {
  const [own, middle, grid] = [".own", ".middle", ".others"].map((part) => felt.querySelector(part));
  if (!grid) return;
  const seats = grid.children.length;
  const narrow = getComputedStyle(felt).overflowY === "visible"; // there the whole page scrolls
  for (const sizes of [...(narrow ? [] : SIZES), SCROLLING_SIZES]) {
    [own, middle, grid].forEach((part, place) => part && (part.dataset.size = sizes[place]));
    const most = Math.max(1, Math.floor(grid.clientWidth / SEAT_WIDTH[sizes[2]]));
    grid.style.setProperty("--across", Math.ceil(seats / Math.ceil(seats / most)));
    if (felt.scrollHeight <= felt.clientHeight) return;
  }
  if (own) felt.scrollTop = felt.scrollHeight; // the viewer's cards matter most
}

function seatMat(frame, area, seat, players, hand) {
  const own = seat === frame.viewer;
  const hasTurn = seat === frame.scene.turn && !frame.result;
  const heading = [
    element("h3", "", seatName(seat)),
    element("span", "who", own ? "you" : (players[seat] ?? "")),
    hasTurn && element("span", "turn-mark", "to play"),
  ];
  const className = `seat ${own ? "own" : ""} ${hasTurn ? "turn" : ""}`;
  return element("div", className, ...contents(area, heading, hand));
}

function contents(area, heading, hand) {
  const figures = Object.entries(area.stats).map(([name, value]) =>
    element("span", "figure", `${name} `, element("b", "", String(value))),
  );
  return [
    element("div", "heading", ...heading, ...figures),
    element("div", "zones", ...area.zones.map((zone) => zoneBox(zone, hand))),
  ];
}

function zoneBox(zone, hand) {
  const count = zone.cards.reduce((sum, card) => sum + card.copies, zone.hidden);
  const cards = (zone.stack ? zone.cards.slice(-1) : zone.cards).map((card) => {
    const moves = card.moves.filter((move) => hand.legal.has(move));
    const face = cardFace(card, moves.length ? "button" : "div");
    face.onclick = () => (moves.length ? hand.use(card, moves) : hand.inspect(zone));
    return face;
  });
  if (zone.hidden && !(zone.stack && cards.length)) cards.push(backs(zone));

  // The label opens the whole zone, so a keyboard reaches every card's text in few stops.
  const label = element(zone.cards.length ? "button" : "span", "label", `${zone.name} (${count})`);
  if (zone.cards.length) label.onclick = () => hand.inspect(zone);
  const slot = element("div", "slot");
  const className = `zone ${zone.stack && count > 1 ? "stack" : ""} ${count ? "" : "empty"}`;
  return element("div", className, label, element("div", "cards", ...(count ? cards : [slot])));
}

function backs(zone) {
  const count = zone.stack ? 1 : Math.min(zone.hidden, FANNED);
  const fan = element("div", "fan", ...Array.from({ length: count }, () => element("div", "back")));
  if (!zone.stack && zone.hidden > FANNED) fan.lastChild.append(element("b", "", `${zone.hidden}`));
  fan.role = "img";
  fan.ariaLabel = `${zone.hidden} face down`;
  return fan;
}
