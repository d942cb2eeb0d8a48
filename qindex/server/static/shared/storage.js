// What a tab remembers. Where the browser blocks storage, it lasts as long as the page.
const memory = new Map();

export function recall(key) {
  try {
    return memory.get(key) ?? sessionStorage.getItem(`qindex.${key}`);
  } catch {
    return null;
  }
}

export function remember(key, value) {
  memory.set(key, value);
  try {
    sessionStorage.setItem(`qindex.${key}`, value);
  } catch {
    // It is in `memory`.
  }
}
