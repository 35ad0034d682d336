// Paints a frame. Text from the server only ever becomes text nodes.

const LONGEST_RANK = 2;
const LONG_TEXT = 90; // a card with more letters is made wider, not very tall
const READABLE = 3; // a choice among no more of the table's cards always shows their text
const FANNED = 5; // the most backs drawn side by side

// The sizes of the viewer's cards, the table's and the other seats'. The viewer's hand, and any
// zone of theirs with a card to play, always show their text.
const SIZES = [
  ["full", "full", "full"],
  ["full", "full", "small"],
  ["full", "small", "small"],
  ["full", "full", "chip"],
  ["full", "small", "chip"],
  ["chip", "full", "chip"],
  ["chip", "small", "chip"],
  ["chip", "chip", "chip"],
];
const NARROW_SIZES = ["full", "small", "chip"];
const SEAT_WIDTH = { full: 380, small: 280, chip: 220 };
const FACE_DOWN = { name: "Face down", caution: "It cannot be read or picked. A move that uses it is in the list of moves." };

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
// `hand.use(card, moves)`, and one elsewhere in a zone calls `hand.inspect(zone, card, own)`.
export function paintTable(felt, frame, players, hand) {
  const seats = frame.scene.seats.map((area, seat) => seatMat(frame, area, seat, players, hand));
  const middle = element("div", "middle", ...contents(frame.scene.table, [], hand));
  const own = frame.viewer;
  const others = own === null ? seats : [...seats.slice(own + 1), ...seats.slice(0, own)];
  const grid = element("div", "others", ...others);
  const rest = element("div", "rest", ...(own === null ? [middle, grid] : [grid, middle]));
  felt.replaceChildren(rest, ...(own === null ? [] : [seats[own]]));
  // The seats that the moves name are what the viewer must judge, as are the cards that they use.
  const named = [...hand.legal].map((move) => frame.labels[move]).join(" ").match(/player_\d+/g) ?? [];
  seats.forEach((mat, seat) => mat.classList.toggle("asked", named.includes(seatName(seat))));
  for (const part of [middle, ...seats]) if (part.querySelector("button.card")) part.classList.add("asked");
  fitTable(felt);
}

// Takes the largest cards that need no scrolling, if there are any.
export function fitTable(felt) {
  const [rest, middle, grid] = [".rest", ".middle", ".others"].map((part) => felt.querySelector(part));
  if (!grid) return;
  for (const part of felt.querySelectorAll("[data-more]")) delete part.dataset.more;
  const seats = grid.children.length;
  const narrow = getComputedStyle(rest).overflowY === "visible"; // there the whole page scrolls
  for (const sizes of narrow ? [NARROW_SIZES] : SIZES) {
    for (const place of felt.querySelectorAll(".own .place")) {
      place.dataset.size = place.matches(".hand, :has(button.card)") ? "full" : sizes[0];
    }
    for (const place of middle.querySelectorAll(".place")) {
      const choice = place.matches(":has(button.card)") && place.querySelectorAll(".card").length <= READABLE;
      place.dataset.size = choice ? "full" : sizes[1];
    }
    grid.dataset.size = sizes[2];
    const most = Math.max(1, Math.floor(grid.clientWidth / SEAT_WIDTH[sizes[2]]));
    grid.style.setProperty("--across", Math.ceil(seats / Math.ceil(seats / most)));
    if ([rest, grid].every((part) => part.scrollHeight <= part.clientHeight)) return;
  }
  if (narrow) return;
  for (const part of [".asked.seat", "button.card"]) rest.querySelector(part)?.scrollIntoView({ block: "nearest" });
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
  return element("div", className, ...contents(area, heading, { ...hand, own }));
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
    face.onclick = (event) => {
      event.stopPropagation();
      if (!moves.length) return hand.inspect(zone, card, hand.own);
      document.querySelector(".chosen")?.classList.remove("chosen");
      face.classList.add("chosen");
      hand.use(card, moves);
    };
    return face;
  });
  if (zone.hidden && !(zone.stack && cards.length)) cards.push(backs(zone));

  // A click anywhere opens the whole zone. Its label is the keyboard's one stop for that.
  const label = element(zone.cards.length ? "button" : "span", "label", `${zone.name} (${count})`);
  const slot = element("div", "slot");
  const className = `zone ${zone.stack && count > 1 ? "stack" : ""} ${count ? "" : "empty"}`;
  const box = element("div", className, label, element("div", "cards", ...(count ? cards : [slot])));
  if (zone.cards.length) box.onclick = () => hand.inspect(zone);
  else if (zone.hidden && hand.own) box.onclick = () => hand.inspect(zone, FACE_DOWN, true);
  return element("div", zone.name === "Hand" ? "place hand" : "place", box);
}

function backs(zone) {
  const count = zone.stack ? 1 : Math.min(zone.hidden, FANNED);
  const fan = element("div", "fan", ...Array.from({ length: count }, () => element("div", "back")));
  if (!zone.stack && zone.hidden > FANNED) fan.lastChild.append(element("b", "", `${zone.hidden}`));
  fan.role = "img";
  fan.ariaLabel = `${zone.hidden} face down`;
  return fan;
}
