// A table that sorts by any column and shows its rows a page at a time. It is one stop for Tab, and the arrows
// move among its headings and rows.
/* global element, formatCount, formatShare, hasModifier */
/* exported SortableTable */
"use strict";

const PAGE_ROWS = 40;
const NUMBER_CLASSES = ["share", "amount", "comparison"];

class SortableTable {
  // onChoose(row) is called when a row is clicked.
  constructor(table, onChoose) {
    this.table = table;
    this.onChoose = onChoose;
    this.columns = [];
    this.sortColumn = null;
    this.isAscending = false;
    this.rows = [];
    this.sum = 0;
    this.chosen = null; // The item whose row is marked.
    this.subjects = new WeakMap(); // From a button to the column or the row's item that it stands for.
    this.head = element("tr");
    this.body = element("tbody");
    this.more = element("button", { type: "button", className: "link", tabIndex: -1, onclick: () => this.showMore() });
    this.stop = this.more; // The button that Tab leads to.
    table.append(element("caption", {}, this.more), element("thead", {}, this.head), this.body);
    table.addEventListener("focusin", ({ target }) => this.moveStop(target));
    table.addEventListener("keydown", event => this.handleKey(event));
  }

  // A column has a `title`, a `className` and value(row), by which it sorts; it may have content(row) and hint(row).
  // Of class "share", it shows the value as a part of the sum; of class "name", it holds the row's button.
  // The order stays as it is for as long as the first column does, and the one that it goes by is there.
  show(columns, rows, sum) {
    if (columns[0] !== this.columns[0] || !columns.includes(this.sortColumn))
      Object.assign(this, { sortColumn: columns[0], isAscending: false });
    Object.assign(this, { columns, rows, sum });
    this.redraw();
  }

  sortBy(column) {
    this.isAscending = column === this.sortColumn ? !this.isAscending : !NUMBER_CLASSES.includes(column.className);
    this.sortColumn = column;
    this.redraw();
  }

  // The keyboard's focus stays on the same heading or item, or else goes to the first row.
  redraw() {
    const hadFocus = this.table.contains(document.activeElement), subject = this.subjects.get(this.stop);
    const { value } = this.sortColumn, direction = this.isAscending ? 1 : -1;
    const compare = (a, b) => (a > b) - (a < b);
    this.rows.sort((a, b) => direction * compare(value(a), value(b)) || b.total - a.total || a.item.id - b.item.id);
    if (this.body.rows.length) // Scrolling lays out the whole page at once, which it can do without as it opens.
      this.table.parentElement.scrollTop = 0;
    this.head.replaceChildren(...this.columns.map(column => this.makeHeading(column)));
    this.body.replaceChildren();
    this.addRows();
    const same = hadFocus && this.buttons.find(button => this.subjects.get(button) === subject);
    this.moveStop(same || this.body.querySelector("button") || this.head.querySelector("button"));
    if (hadFocus)
      this.stop.focus();
  }

  addRows() {
    const shown = this.body.rows.length;
    for (const row of this.rows.slice(shown, shown + PAGE_ROWS)) {
      const cells = this.columns.map(column => this.makeCell(column, row));
      this.body.append(element("tr", { onclick: () => this.onChoose(row) }, ...cells));
    }
    const left = this.rows.length - this.body.rows.length;
    this.more.hidden = !left;
    this.more.textContent = `${formatCount(left)} more`;
    this.markChosen(this.chosen);
  }

  showMore() {
    const shown = this.body.rows.length;
    this.addRows();
    this.body.rows[shown].querySelector("button").focus();
  }

  markChosen(item) {
    this.chosen = item;
    [...this.body.rows].forEach((line, i) => line.classList.toggle("chosen", this.rows[i].item === item));
  }

  makeButton(subject, ...children) {
    const button = element("button", { type: "button", tabIndex: -1 }, ...children);
    this.subjects.set(button, subject);
    return button;
  }

  makeHeading(column) {
    const heading = element("th", { className: column.className, scope: "col", onclick: () => this.sortBy(column) },
      this.makeButton(column, column.title));
    if (column === this.sortColumn)
      heading.setAttribute("aria-sort", this.isAscending ? "ascending" : "descending");
    return heading;
  }

  makeCell({ className, value, content = value, hint }, row) {
    const cell = element("td", { className, title: hint ? hint(row) : "" });
    if (className === "share") {
      cell.textContent = formatShare(value(row), this.sum);
      cell.style.setProperty("--share", cell.textContent);
    } else {
      cell.append(className === "name" ? this.makeButton(row.item, content(row)) : content(row));
    }
    return cell;
  }

  // Those that can be seen: a narrow table leaves out some columns.
  get buttons() {
    return [...this.table.querySelectorAll("tr button"), this.more].filter(button => button.offsetParent);
  }

  moveStop(button) {
    this.stop.tabIndex = -1;
    this.stop = button;
    button.tabIndex = 0;
  }

  handleKey(event) {
    const { buttons } = this, at = buttons.indexOf(event.target);
    const firstRow = buttons.filter(button => this.head.contains(button)).length;
    const to = {
      ArrowUp: at > firstRow ? at - 1 : 0,
      ArrowDown: Math.max(at + 1, firstRow),
      ArrowLeft: at - 1,
      ArrowRight: at + 1,
      Home: firstRow,
      End: buttons.length - 1,
    }[event.key];
    if (to === undefined || hasModifier(event))
      return;
    event.preventDefault();
    (buttons[to] || event.target).focus();
  }
}
