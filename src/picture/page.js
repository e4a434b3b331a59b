// @ts-check
"use strict";

/** The height of a line of code, as in the style sheet. */
const LINE_HEIGHT = 17;

/**
 * One pass's output.
 * @typedef {{ view: HTMLElement, lines: HTMLElement[], charted: boolean }} Column
 */

/** @param {Element} section One kernel. */
function activate(section) {
  /** @type {Column[]} */
  const columns = [...section.querySelectorAll(".pass")].map((pass) => ({
    view: /** @type {HTMLElement} */ (pass.querySelector(".code")),
    lines: [...pass.querySelectorAll("p")],
    charted: pass.classList.contains("charted"),
  }));
  /** @type {HTMLElement[]} */
  let marked = [];

  /** @param {number[]} indices Lines of the charted column. */
  function markCharts(indices) {
    for (const cursor of section.querySelectorAll(".cursor")) {
      const height = cursor.getAttribute("data-height");
      cursor.setAttribute("d", indices.map((index) => `M${index + 1}.5 0V${height}`).join(""));
    }
  }

  /**
   * Marks every line that has the same origin, and scrolls them level with the chosen one.
   * @param {Column} home
   * @param {number} index
   */
  function select(home, index) {
    const chosen = home.lines[index];
    if (!chosen) return;
    const { origin } = chosen.dataset;
    const top = index * LINE_HEIGHT;
    const lowest = home.view.clientHeight - 2 * LINE_HEIGHT;
    const level = Math.max(0, Math.min(top - home.view.scrollTop, lowest));
    for (const line of marked) line.className = "";
    marked = [];
    for (const column of columns) {
      const related = column.lines.flatMap((line, at) =>
        line === chosen || (origin && line.dataset.origin === origin) ? [at] : [],
      );
      for (const at of related) marked.push(column.lines[at]);
      const first = column === home ? index : related[0];
      if (first !== undefined) column.view.scrollTop = first * LINE_HEIGHT - level;
      if (column.charted) markCharts(related);
    }
    for (const line of marked) line.className = line === chosen ? "selected" : "related";
  }

  for (const column of columns) {
    column.view.addEventListener("click", ({ target }) => {
      select(column, column.lines.findIndex((line) => line === target));
    });
    column.view.addEventListener("keydown", (event) => {
      const step = event.key === "ArrowDown" ? 1 : event.key === "ArrowUp" ? -1 : 0;
      if (step === 0) return;
      event.preventDefault();
      select(column, column.lines.findIndex((line) => line.className === "selected") + step);
    });
  }

  for (const title of section.querySelectorAll("h2")) {
    title.addEventListener("click", () => title.parentElement?.classList.toggle("folded"));
  }

  const charted = columns.find((column) => column.charted);
  for (const chart of section.querySelectorAll("svg")) {
    chart.addEventListener("click", ({ clientX }) => {
      const { left, width } = chart.getBoundingClientRect();
      const position = Math.floor(((clientX - left) / width) * chart.viewBox.baseVal.width);
      if (charted) select(charted, position - 1);
    });
  }
}

document.querySelectorAll("section").forEach(activate);
