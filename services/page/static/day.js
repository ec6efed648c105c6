// The chosen day. The history panel and the converter each have a field for it, and the two stay equal.

import { recall } from "./address.js";
import { find } from "./dom.js";
import { dayOf } from "./format.js";
import { chooseDay, store, subscribe } from "./store.js";

export function startDayFields() {
  for (const control of document.querySelectorAll(".day")) {
    const field = find("input", HTMLInputElement, control);
    const latest = find("button", HTMLElement, control);
    // While a year is being typed, the field holds years such as 0020, which are below its minimum.
    const choose = () => {
      if (!field.validity.rangeUnderflow && !field.validity.badInput) chooseDay(field.value);
    };
    const draw = () => {
      if (field.value !== store.day || field.validity.badInput) field.value = store.day;
      latest.ariaDisabled = String(!store.day);
    };
    // Setting the maximum interrupts typing, so it is renewed only when the user comes to the field.
    field.onfocus = () => {
      const today = dayOf(Date.now());
      if (field.max !== today) field.max = today;
    };
    field.max = dayOf(Date.now());
    field.oninput = choose;
    field.onblur = draw;
    latest.onclick = () => chooseDay("");
    subscribe("day", draw);
    field.value = recall("day"); // The field drops anything that is not a date.
    choose();
    draw();
  }
}
