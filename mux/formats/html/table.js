// A table that sorts by any column and shows its rows a page at a time.
/* global element, formatShare */
/* exported SortableTable */
"use strict";

const PAGE_ROWS = 100;

class SortableTable {
  // A column has a `title`, a `className` and value(row), by which it sorts; it may have text(row) and
  // hint(row). Of class "share", it shows the value as a part of the sum; of class "name", as the button that
  // calls onChoose(row), as a click anywhere in the row does.
  constructor(table, columns, onChoose) {
    this.table = table;
    this.columns = columns;
    this.onChoose = onChoose;
    this.sortColumn = columns[0];
    this.isAscending = false;
    this.rows = [];
    this.sum = 0;
    this.isChosen = () => false;
    this.headings = columns.map(column => element("th", { className: column.className, scope: "col" },
      element("button", { type: "button", onclick: () => this.sortBy(column) })));
    this.body = element("tbody");
    this.more = element("button", { type: "button", className: "link", onclick: () => this.showMore() });
    table.append(element("thead", {}, element("tr", {}, ...this.headings)), this.body,
      element("tfoot", {}, element("tr", {}, element("td", { colSpan: columns.length }, this.more))));
  }

  show(rows, sum) {
    this.rows = rows;
    this.sum = sum;
    this.sort();
  }

  sortBy(column) {
    const isText = column.className !== "share" && column.className !== "amount";
    this.isAscending = column === this.sortColumn ? !this.isAscending : isText;
    this.sortColumn = column;
    this.sort();
  }

  sort() {
    const { value } = this.sortColumn, direction = this.isAscending ? 1 : -1;
    const compare = (a, b) => (a > b) - (a < b);
    this.rows.sort((a, b) => direction * compare(value(a), value(b)) || b.total - a.total || a.item.id - b.item.id);
    this.columns.forEach((column, i) => {
      this.headings[i].firstChild.textContent = column.title;
      if (column === this.sortColumn)
        this.headings[i].setAttribute("aria-sort", this.isAscending ? "ascending" : "descending");
      else
        this.headings[i].removeAttribute("aria-sort");
    });
    this.body.replaceChildren();
    this.table.parentElement.scrollTop = 0;
    this.showMore();
  }

  showMore() {
    const shown = this.body.rows.length;
    for (const row of this.rows.slice(shown, shown + PAGE_ROWS)) {
      const cells = this.columns.map(column => this.makeCell(column, row));
      this.body.append(element("tr", { onclick: () => this.onChoose(row) }, ...cells));
    }
    const left = this.rows.length - this.body.rows.length;
    this.more.hidden = !left;
    this.more.textContent = `${left.toLocaleString("en-US")} more`;
    this.markChosen();
  }

  markChosen() {
    [...this.body.rows].forEach((line, i) => line.classList.toggle("chosen", this.isChosen(this.rows[i])));
  }

  makeCell({ className, value, text = value, hint }, row) {
    const cell = element("td", { className, title: hint ? hint(row) : "" });
    if (className === "share") {
      cell.textContent = formatShare(value(row), this.sum);
      cell.style.setProperty("--share", cell.textContent);
    } else {
      cell.append(className === "name" ? element("button", { type: "button" }, text(row)) : text(row));
    }
    return cell;
  }
}
