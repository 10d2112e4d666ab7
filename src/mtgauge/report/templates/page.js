"use strict";
// Users' text reaches the page only as text nodes and attribute values, never as markup.

function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

for (const heading of document.querySelectorAll("section[id] > h2")) {
  document.querySelector("nav").append(createElement("a", { href: `#${heading.parentNode.id}` }, heading.textContent));
}

for (const tabs of document.querySelectorAll(".tabs")) {
  const buttons = tabs.querySelectorAll(":scope > .tab-list > button");
  const panels = tabs.querySelectorAll(":scope > .panel");
  buttons.forEach((button, selectedIndex) => button.addEventListener("click", () => {
    buttons.forEach((other, index) => other.setAttribute("aria-pressed", index === selectedIndex));
    panels.forEach((panel, index) => { panel.hidden = index !== selectedIndex; });
  }));
}

for (const header of document.querySelectorAll("table.sortable th")) {
  header.addEventListener("click", () => {
    const body = header.closest("table").tBodies[0];
    const isNumeric = header.classList.contains("number");
    const currentOrder = header.getAttribute("aria-sort");
    const isDescending = currentOrder ? currentOrder === "ascending" : isNumeric;
    for (const other of header.parentNode.children) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", isDescending ? "descending" : "ascending");
    const getText = (row) => row.cells[header.cellIndex].textContent;
    const getNumber = (row) => parseFloat(getText(row).replace("<", ""));
    const isMissing = (row) => isNumeric && Number.isNaN(getNumber(row));
    const compareRows = (a, b) => (isNumeric ? getNumber(a) - getNumber(b) : getText(a).localeCompare(getText(b)));
    const sign = isDescending ? -1 : 1;
    body.append(...[...body.rows].sort((a, b) => isMissing(a) - isMissing(b) || sign * compareRows(a, b) || 0));
  });
}
