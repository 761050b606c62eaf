// Redraws each chart for the width at hand, shows its values, and marks the tables that scroll.
// Without this script the page shows the charts as they are in their files.
"use strict";

const tip = document.getElementById("tip");
const ring = Object.assign(document.createElement("div"), { className: "ring" });
const REACH = 40; // pixels from the pointer to a value
let picked = null;

// The values of a drawn chart with their places in it: a list for each line, or each panel of rows.
function valuesOf(mark, left, top, title) {
  if (mark.name === "values") {
    const place = item => ({
      x: left + item.x + (item.width || 0) / 2,
      y: top + item.y + (item.height || 0) / 2,
      says: [title, mark.group.datum?.name, item.datum.says].filter(Boolean).join("\n"),
    });
    return mark.items.length ? [mark.items.map(place)] : [];
  }
  if (mark.marktype !== "group") return [];
  return mark.items.flatMap(group =>
    group.items.flatMap(inner =>
      valuesOf(inner, left + (group.x || 0), top + (group.y || 0), group.datum?.title || title)));
}

function show(chart, value) {
  picked = value;
  tip.textContent = value ? value.says : "";
  if (!value) return ring.remove();
  chart.append(ring);
  Object.assign(ring.style, { left: `${value.x}px`, top: `${value.y}px` });
  const around = ring.getBoundingClientRect();
  const left = Math.min(around.left - tip.offsetWidth / 2, document.documentElement.clientWidth - tip.offsetWidth - 4);
  const above = around.top - tip.offsetHeight - 6;
  tip.style.left = `${Math.max(left, 4) + scrollX}px`;
  tip.style.top = `${(above > 0 ? above : around.bottom + 6) + scrollY}px`;
}

function nearest(values, x, y) {
  const distance = value => Math.hypot(value.x - x, value.y - y);
  const best = values.reduce((a, b) => (distance(b) < distance(a) ? b : a));
  return distance(best) < REACH ? best : null;
}

// Left and right move along a line. Up and down move between lines, or along the rows of a chart without any.
function stepped(lists, key, hasLines) {
  const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -1, ArrowDown: 1 };
  const all = lists.flat();
  if (!all.includes(picked)) return all[0];
  if (!hasLines || key === "ArrowLeft" || key === "ArrowRight") {
    return all.at((all.indexOf(picked) + steps[key]) % all.length);
  }
  const line = lists.findIndex(list => list.includes(picked));
  const next = lists.at((line + steps[key]) % lists.length);
  return next[Math.min(lists[line].indexOf(picked), next.length - 1)];
}

async function enliven(chart) {
  const spec = JSON.parse(chart.parentElement.querySelector("script").textContent);
  const view = new vega.View(vega.parse(spec), { renderer: "svg", container: chart.appendChild(document.createElement("div")) });
  let lists = [];
  let room = 0;

  async function fit() {
    if (chart.clientWidth === room || !chart.clientWidth) return;
    room = chart.clientWidth;
    await view.signal("room", room).signal("spare", 0).resize().runAsync();
    const spare = room - chart.querySelector("svg").width.baseVal.value - 2;
    await view.signal("spare", spare).resize().runAsync();
    const [left, top] = view.origin();
    lists = valuesOf(view.scenegraph().root, left + spec.padding, top + spec.padding, "");
  }

  chart.hidden = false;
  chart.tabIndex = 0;
  chart.setAttribute("aria-description", "The arrow keys step through the values.");
  await fit();
  let fitting = Promise.resolve();
  new ResizeObserver(() => requestAnimationFrame(() => (fitting = fitting.then(fit)))).observe(chart);

  function point(event) {
    const box = chart.querySelector("svg").getBoundingClientRect();
    show(chart, nearest(lists.flat(), event.clientX - box.left, event.clientY - box.top));
  }
  chart.addEventListener("pointermove", point);
  chart.addEventListener("pointerdown", point);
  chart.addEventListener("mouseleave", () => show(chart, null));
  chart.addEventListener("blur", () => show(chart, null));
  chart.addEventListener("focus", () => chart.matches(":focus-visible") && show(chart, lists[0][0]));
  chart.addEventListener("keydown", event => {
    if (event.key === "Escape") show(chart, null);
    if (!event.key.startsWith("Arrow")) return;
    event.preventDefault();
    show(chart, stepped(lists, event.key, "lines" in spec.data[0].values[0]));
    ring.scrollIntoView({ block: "nearest", inline: "nearest" });
  });
}

function markScrolling(box) {
  const right = box.scrollWidth - box.scrollLeft - box.clientWidth > 2;
  const below = box.scrollHeight - box.scrollTop - box.clientHeight > 2;
  box.classList.toggle("right", right);
  box.classList.toggle("below", below);
  const ways = [];
  if (box.scrollWidth > box.clientWidth + 2) ways.push("sideways →");
  if (box.scrollHeight > box.clientHeight + 2) ways.push("down ↓");
  const hint = box.parentElement.querySelector(".more");
  hint.hidden = !ways.length;
  hint.textContent = `The table scrolls ${ways.join(" and ")}`;
}

for (const box of document.querySelectorAll(".scroll")) {
  box.addEventListener("scroll", () => markScrolling(box));
  new ResizeObserver(() => requestAnimationFrame(() => markScrolling(box))).observe(box);
}

// The page holds each picture once. A chart's SVG is its still image, and a plate's is a frame around its faces.
for (const link of document.querySelectorAll("a[download$='.svg']")) {
  const pictures = [...link.closest("figure").querySelectorAll("img")].map(picture => picture.src);
  if (link.dataset.frame) {
    const [type, frame] = link.dataset.frame.split(",");
    link.href = `${type},${btoa(atob(frame).replace(/<image [^>]*href="/g, start => start + pictures.shift()))}`;
  } else {
    link.href = pictures[0];
  }
  link.hidden = false;
}

addEventListener("beforeprint", () => {
  const closed = [...document.querySelectorAll("details:not([open])")];
  for (const fold of closed) fold.open = true;
  addEventListener("afterprint", () => closed.forEach(fold => (fold.open = false)), { once: true });
});

Promise.all([...document.querySelectorAll(".chart")].map(enliven)).then(() => document.body.classList.add("drawn"));
