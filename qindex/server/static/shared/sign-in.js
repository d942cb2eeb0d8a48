// The token: from a link, from this tab's storage or from a form, and checked before it is trusted.
import { call } from "./api.js";
import { element } from "./dom.js";
import { addWords, phrase, sayIn } from "./page.js";
import { recall, remember } from "./storage.js";

addWords({
  token: { ar: "رمز الدخول", en: "Token" },
  signIn: { ar: "دخول", en: "Sign in" },
  tokenNeeded: { ar: "أدخل رمز الدخول للمتابعة.", en: "Enter the token to go on." },
  tokenChecking: { ar: "جارٍ التحقق…", en: "Checking…" },
  tokenWrong: { ar: "رمز الدخول غير صحيح.", en: "That is not the token." },
  tokenReads: {
    ar: "هذا الرمز للقراءة فقط. أدخل رمز المشرف.",
    en: "That token is only for reading. Enter the moderator's.",
  },
  tokenUnchecked: {
    ar: "تعذّر الوصول إلى الخادم. حاول مرة أخرى.",
    en: "The server could not be reached. Try again.",
  },
});

let asking = null; // the promise of the open form, which every refused call waits for

// A fragment never reaches a server or its logs. It is taken out of the history too.
const fromLink = new URLSearchParams(location.hash.slice(1)).get("token");
if (fromLink) {
  remember("token", fromLink);
  history.replaceState(null, "", location.pathname + location.search);
}

/** Waits until the tab has a token that may `need`, "read" or "write". Call it as a page starts. */
export async function signIn(need) {
  const fault = await faultOf(recall("token"), need);
  // With no server to ask, the page's own first call will fail, and say so.
  if (!fault || fault === "tokenUnchecked") return;
  // Whoever has begun to type keeps the cursor, or the rest would go into the token's field.
  if (document.activeElement?.value) return askForToken(need, fault);
  const main = document.querySelector("main");
  const entered = askForToken(need, fault);
  main.hidden = true;
  document.getElementById("token").focus();
  await entered;
  main.hidden = false;
  main.querySelector("[autofocus]")?.focus();
}

/** As `call`, with the token. If that is refused, it asks for another and calls again. */
export async function callWithToken(path, options = {}) {
  for (;;) {
    const token = recall("token");
    try {
      return await call(path, { ...options, token: isToken(token) && token });
    } catch (error) {
      // It was sent just before another token was entered.
      if ([401, 403].includes(error.status) && token !== recall("token")) continue;
      if (error.status === 403 && error.body) await askForToken("write", "tokenReads");
      else if (error.status === 401)
        await askForToken("read", token ? "tokenWrong" : "tokenNeeded");
      else throw error;
    }
  }
}

export const isModerator = async () => !(await faultOf(recall("token"), "write"));

// No other can go into a header.
const isToken = (text) => /^[ -~]+$/.test(text ?? "");

/** The name of the phrase that says what is wrong with a token, or null. */
async function faultOf(token, need) {
  if (!isToken(token)) return token ? "tokenWrong" : "tokenNeeded";
  try {
    const { may } = await call("token", { token });
    return need === "write" && may !== "write" ? "tokenReads" : null;
  } catch (error) {
    return error.status === 401 ? "tokenWrong" : "tokenUnchecked";
  }
}

function askForToken(need, fault) {
  asking ??= new Promise((entered) => {
    const message = element("p", { role: "alert" });
    const field = element("input", { id: "token", type: "password", dir: "ltr", required: true });
    field.autocomplete = "off";
    const form = element(
      "form",
      { id: "sign-in", className: "card" },
      message,
      phrase("label", "token", { htmlFor: "token" }),
      field,
      phrase("button", "signIn", { className: "primary" }),
    );
    const tell = (name) => {
      sayIn(message, name).className = ["tokenNeeded", "tokenChecking"].includes(name)
        ? ""
        : "error";
    };
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      const token = field.value.trim();
      tell("tokenChecking");
      const refusal = await faultOf(token, need);
      if (refusal) {
        tell(refusal);
        field.select();
        return;
      }
      remember("token", token);
      form.remove();
      asking = null;
      entered();
    });
    tell(fault);
    document.querySelector("main").before(form);
    form.scrollIntoView({ block: "nearest" });
  });
  return asking;
}
