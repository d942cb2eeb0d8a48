// What both pages have: a language, and calls to the server that ask for the token when it is due.
import { wordsIn } from "./words.js";

export const $ = (id) => document.getElementById(id);

const language = new URLSearchParams(location.search).get("lang") === "en" ? "en" : "ar";
export const say = wordsIn(language);

Object.assign(document.documentElement, { lang: language, dir: language === "ar" ? "rtl" : "ltr" });
for (const part of document.querySelectorAll("[data-say]")) part.textContent = say(part.dataset.say);
for (const link of document.querySelectorAll("nav a")) link.search = `lang=${language}`;
const inOther = new URLSearchParams(location.search);
inOther.set("lang", language === "ar" ? "en" : "ar");
$("language").search = inOther;

// A fragment never reaches a server or its logs. It is taken out of the history too.
const fromLink = new URLSearchParams(location.hash.slice(1)).get("token");
if (fromLink) {
  sessionStorage.token = fromLink;
  history.replaceState(null, "", location.pathname + location.search);
}

export async function tokenEntered(onlyReads = false) {
  const main = document.querySelector("main");
  const why = onlyReads ? "tokenReads" : sessionStorage.token ? "tokenWrong" : "tokenNeeded";
  $("sign-in").querySelector("p").textContent = say(why);
  [$("sign-in").hidden, main.hidden] = [false, true];
  $("token").focus();
  await new Promise((entered) => $("sign-in").addEventListener("submit", entered, { once: true }));
  [$("sign-in").hidden, main.hidden] = [true, false];
  $("question")?.focus();
}

$("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.token = $("token").value.trim();
  $("token").value = "";
});

export async function call(path, query, options = {}) {
  for (;;) {
    const headers = { "Content-Type": "application/json" };
    if (/^[ -~]+$/.test(sessionStorage.token ?? "")) headers.Authorization = `Bearer ${sessionStorage.token}`;
    const reply = await fetch(`${path}?${new URLSearchParams(query)}`, { headers, ...options });
    if (reply.ok) return reply.json();
    if (![401, 403].includes(reply.status)) throw new Error(reply.statusText);
    await tokenEntered(reply.status === 403);
  }
}
