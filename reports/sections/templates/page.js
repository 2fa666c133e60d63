"use strict";

const PAGE_SIZE = 100;
const MAX_MENU_LENGTH = 40;

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// A key column has indices into its sorted levels, or -1 for null.
function decodeKeyColumn(column) {
  const values = column.values.map((index) => (index < 0 ? null : index));
  return { ...column, values, className: "label", formatValue: (row) => column.levels[values[row]] };
}

// A metric column has tokens: an integer in units of the last decimal, a formatted value, or nothing for null.
function decodeMetricColumn(column) {
  const tokens = column.tokens.split(",");
  const isFormatted = (token) => /[.e]/.test(token);
  const values = tokens.map((token) => (token ? Number(token) / (isFormatted(token) ? 1 : 10 ** column.decimals) : null));
  const formatValue = (row) => (isFormatted(tokens[row]) ? tokens[row] : values[row].toFixed(column.decimals));
  return { ...column, values, className: "", formatValue };
}

function formatCell(column, row) {
  return column.values[row] === null ? "–" : column.formatValue(row);
}

// The controls and the rows are both rendered from `state`, which the browser's history entry stores. A browser would
// otherwise restore the controls alone.
function initializeClipTable(section) {
  const allColumns = JSON.parse(section.querySelector("script").textContent).columns
    .map((column) => (column.levels ? decodeKeyColumn(column) : decodeMetricColumn(column)));
  const [systemColumn, conditionColumn, sceneColumn] = allColumns;
  // A factor with one level is hidden, except for the system.
  const columns = allColumns.filter((column) => column === systemColumn || !column.isFactor || column.levels.length !== 1);
  const keyColumns = columns.filter((column) => column.levels);
  const allRows = [...systemColumn.values.keys()];
  const form = section.querySelector("form");
  const searchInput = section.querySelector("input");
  const scroller = section.querySelector(".scroll");
  const headerRow = section.querySelector("thead tr");
  const moreButton = section.querySelector(".more");
  const unlinkButton = section.querySelector(".unlink");
  const menus = new Map();
  // `linkedRow` is the row of a worst clip. The table then shows only the rows of its scene and condition.
  const noFilters = { search: "", levels: {}, linkedRow: null };
  let state = { ...noFilters, sortHeading: null, sortDirection: 1, maxRowCount: PAGE_SIZE, ...history.state };

  function selectRows() {
    const words = state.search.toLowerCase().split(/\s+/).filter(Boolean);
    const filters = [...menus].filter(([, menu]) => menu.selectedIndex > 0).map(([column, menu]) => [column, menu.selectedIndex - 1]);
    if (state.linkedRow !== null) {
      filters.push(...[sceneColumn, conditionColumn].map((column) => [column, column.values[state.linkedRow]]));
    }
    const rows = allRows.filter((row) =>
      filters.every(([column, level]) => column.values[row] === level) &&
      words.every((word) => keyColumns.some((column) => formatCell(column, row).toLowerCase().includes(word))));
    const values = columns.find((column) => column.heading === state.sortHeading)?.values;
    const compareRows = (a, b) => (values[a] === null) - (values[b] === null) || state.sortDirection * (values[a] - values[b]);
    return values ? rows.sort(compareRows) : rows;
  }

  function renderControls() {
    if (searchInput.value !== state.search) searchInput.value = state.search;
    for (const [column, menu] of menus) menu.selectedIndex = column.levels.indexOf(state.levels[column.heading]) + 1;
    for (const [index, { heading }] of columns.entries()) {
      const order = state.sortDirection > 0 ? "ascending" : "descending";
      headerRow.children[index].ariaSort = heading === state.sortHeading ? order : null;
    }
    unlinkButton.hidden = state.linkedRow === null;
  }

  function renderTable() {
    renderControls();
    const rows = selectRows();
    const shownRows = rows.slice(0, state.maxRowCount);
    const createRow = (row) => createElement("tr", row === state.linkedRow ? { className: "linked" } : {},
      ...columns.map((column) => createElement("td", { className: column.className }, formatCell(column, row))));
    section.querySelector("tbody").replaceChildren(...shownRows.map(createRow));
    section.querySelector("output").value =
      `Showing ${shownRows.length.toLocaleString("en")} of ${rows.length.toLocaleString("en")} ${rows.length === 1 ? "row" : "rows"}.`;
    moreButton.hidden = shownRows.length === rows.length;
  }

  function saveState() {
    history.replaceState(state, "");
  }

  function updateState(changes) {
    state = { ...state, maxRowCount: PAGE_SIZE, ...changes };
    renderTable();
    if (!changes.maxRowCount) scroller.scrollTop = 0;
    saveState();
  }

  for (const column of columns) {
    const { heading } = column;
    const header = createElement("th", { scope: "col", className: column.className },
      createElement("button", { type: "button", title: column.definition ?? "" }, heading));
    header.onclick = () => updateState({ sortHeading: heading, sortDirection: state.sortHeading === heading ? -state.sortDirection : 1 });
    headerRow.append(header);
    if (column.isFactor && column.levels.length > 1 && column.levels.length <= MAX_MENU_LENGTH) {
      const menu = createElement("select", { name: heading }, ...["all", ...column.levels].map((level) => new Option(level)));
      menu.oninput = () => updateState({ levels: { ...state.levels, [heading]: column.levels[menu.selectedIndex - 1] }, linkedRow: null });
      menus.set(column, menu);
      form.append(createElement("label", {}, heading, menu));
    }
  }
  for (const link of document.querySelectorAll("a[data-row]")) {
    link.onclick = () => updateState({ ...noFilters, linkedRow: Number(link.dataset.row) });
  }
  searchInput.oninput = () => updateState({ search: searchInput.value, linkedRow: null });
  form.onsubmit = (event) => event.preventDefault();
  moreButton.onclick = () => updateState({ maxRowCount: 2 * state.maxRowCount });
  unlinkButton.onclick = () => updateState(noFilters);
  addEventListener("hashchange", saveState); // a link within the page creates a history entry without a state
  addEventListener("pageshow", renderControls);
  renderTable();
}

document.querySelectorAll("section#scenes").forEach(initializeClipTable);

for (const audio of document.querySelectorAll(".clip audio")) {
  const playhead = audio.parentElement.querySelector(".playhead");
  audio.ontimeupdate = () => {
    playhead.hidden = false;
    playhead.style.setProperty("--progress", Math.min(1, audio.currentTime / audio.dataset.seconds));
  };
}
