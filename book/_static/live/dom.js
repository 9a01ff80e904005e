// Small helpers. Strings given to `make` are always text, never HTML.
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const button = (label, onclick, properties = {}) =>
  make("button", { type: "button", className: "live-button", onclick, ...properties }, label);

// One of Python's outputs. Its HTML comes from bmem.show, which escapes every label.
export function output({ text, html, error }) {
  if (html !== undefined) return make("div", { className: "output text_html", innerHTML: html });
  return make("pre", error === undefined ? { className: "live-text" } : { className: "live-error", role: "alert" }, error ?? text);
}

// A browser may refuse storage, and then edits last only as long as the page.
export function stored(key) {
  const name = `bmem:${location.pathname}:${key}`;
  const attempt = (action) => {
    try {
      return action();
    } catch {
      return null;
    }
  };
  return {
    get: () => attempt(() => localStorage.getItem(name)),
    set: (value) => attempt(() => (value === null ? localStorage.removeItem(name) : localStorage.setItem(name, value))),
  };
}

export const createEditor = async (...given) => (await import("./runtime/editor.js")).createEditor(...given);
