// Keeps the view in the part of the address after #, so that reload, links, Back and Forward all work.
/* exported Address */
"use strict";

// A view is all that the user has chosen. Every value is text, and empty for how the page opens.
const OPENING_VIEW = {
  event: "", // The name of a metric.
  threads: "", // The key of a choice.
  time: "", // FROM-TO in milliseconds.
  inverted: "",
  focus: "", // The key of the function at the root.
  zoom: "", // The path of a box.
  chosen: "", // The key of a function that was clicked in a table.
  search: "",
  theme: "", // "light" or "dark".
};

class Address {
  // onTravel(view) is called after Back, Forward, or an edit of the address.
  constructor(onTravel) {
    this.lastGesture = null;
    addEventListener("popstate", () => {
      this.lastGesture = null;
      onTravel(this.view);
    });
  }

  get view() {
    const parameters = new URLSearchParams(location.hash.slice(1));
    return Object.fromEntries(Object.keys(OPENING_VIEW).map(key => [key, parameters.get(key) || ""]));
  }

  static hashOf(view) {
    return `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;
  }

  // Makes the view a step that Back undoes. Changes in a row by the same gesture, such as typing, are one step.
  push(view, gesture) {
    if (Address.hashOf(view) === Address.hashOf(this.view))
      return;
    if (gesture && gesture === this.lastGesture)
      this.replace(view);
    else
      history.pushState(null, "", Address.hashOf(view));
    this.lastGesture = gesture;
  }

  replace(view) {
    history.replaceState(null, "", Address.hashOf(view));
  }
}
