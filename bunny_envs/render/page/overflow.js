// Says what lies out of sight in each part that scrolls, since many browsers show no scroll bar.

const $ = (id) => document.getElementById(id);
const SLACK = 4; // pixels

export function signalOverflow() {
  countHidden($("moves"), $("more-moves"), "more move");
  countHidden($("log"), $("more-log"), "older event");
  for (const part of document.querySelectorAll(".rest, .others, .own, #sheet")) {
    const below = part.scrollHeight - part.clientHeight - part.scrollTop > SLACK;
    const signs = [part.scrollTop > SLACK && "↑", below && "↓"].filter(Boolean).join(" ");
    const scrolls = getComputedStyle(part).overflowY !== "visible";
    if (scrolls && signs) part.dataset.more = `Scroll for more ${signs}`;
    else delete part.dataset.more;
  }
  // In a narrow window the page itself scrolls, and the table goes on under the moves.
  const covered = $("felt").getBoundingClientRect().bottom > $("controls").getBoundingClientRect().top;
  $("more-table").textContent = covered ? "More of the table ↓" : "";
}

function countHidden(list, sign, noun) {
  if (!list.scrollTop) sign.hidden = true; // or the room that it takes could be its only reason
  sign.hidden = list.scrollHeight - list.clientHeight <= SLACK;
  const { bottom } = list.getBoundingClientRect();
  const below = [...list.children].filter((item) => item.getBoundingClientRect().bottom > bottom + SLACK);
  const news = below.filter((item) => item.matches(".new"));
  const [count, what] = news.length ? [news.length, "more new event"] : [below.length, noun];
  sign.textContent = count ? `${count} ${what}${count > 1 ? "s" : ""} ↓` : "Back to the top ↑";
  sign.onclick = () => (list.scrollTop = count ? list.scrollTop + 0.8 * list.clientHeight : 0);
}
