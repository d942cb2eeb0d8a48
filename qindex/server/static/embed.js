// <script src="https://HOST/embed.js" data-field="#title" async></script>
// It shows questions that were asked already beside a site's own field.
// Not a module, for only a plain script can read its own tag.
((script) => {
  import(new URL("static/embed/start.js", script.src))
    .then(({ start }) => start(script.dataset))
    .catch((error) =>
      console.warn(`qindex: ${error.message} Check --origin and the script's tag.`),
    );
})(document.currentScript);
