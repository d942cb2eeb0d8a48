// <script src="https://HOST/embed.js" data-field="#title" defer></script>
// It shows questions that were asked already under a site's own text field.
(async (script) => {
  const at = (path) => new URL(path, script.src);
  const { field: selector = "[data-qindex]", link, where, k = "3", least = "0" } = script.dataset;
  const [{ element, matchItem, verdictOf, whileTyping }, { wordsIn }, css] = await Promise.all([
    import(at("static/matches.js")),
    import(at("static/words.js")),
    fetch(at("static/matches.css")).then((reply) => reply.text()),
    document.readyState === "loading" && new Promise((ready) => addEventListener("DOMContentLoaded", ready)),
  ]);
  const language = script.dataset.lang || document.documentElement.lang || "ar";
  const say = wordsIn(language);
  const styles = await new CSSStyleSheet().replace(css);
  const fields = document.querySelectorAll(selector);
  if (!fields.length) console.warn(`qindex: no field matches ${selector}. Check data-field.`);

  for (const field of fields) {
    const verdict = element("p", { id: "verdict", role: "status" });
    const list = element("ol", {});
    const box = element("div", { className: "qindex", dir: language.startsWith("ar") ? "rtl" : "ltr" });
    // In a shadow tree, neither the site's styles nor these reach the other.
    box.attachShadow({ mode: "open" }).append(verdict, list);
    box.shadowRoot.adoptedStyleSheets = [styles];
    field.after(box);

    const show = (kind = "", matches = []) => {
      Object.assign(verdict, { className: kind, textContent: kind && say(kind) });
      list.replaceChildren(...matches.map((match) => matchItem(match, say, link)));
    };
    const search = async (q, signal) => {
      const query = new URLSearchParams({ q, k, ...(where && { where }) });
      const result = await (await fetch(at(`search?${query}`), { signal })).json();
      if (result.detail) throw new Error(result.detail);
      const likely = result.matches.filter(
        (match) => (match.duplicate || match.doubtful) && match.score >= Number(least));
      show(likely.length ? verdictOf(result) : "", likely);
    };
    whileTyping(field, search, () => show(), (error) => {
      show();
      console.warn(`qindex: ${error.message}`);
    });
  }
})(document.currentScript);
