for (const grid of document.querySelectorAll(".grid")) {
  const more = grid.querySelector("button");
  const fields = { q: grid.querySelector("input"), state: grid.querySelector("select") };
  const rows = [...grid.querySelectorAll(".row")];
  let most = 100;
  const show = () => {
    const words = fields.q.value.toLowerCase().split(/\s+/);
    let matches = 0;
    for (const row of rows) {
      const name = row.dataset.name.toLowerCase();
      const wanted = words.every((word) => name.includes(word)) && row.dataset.is.includes(fields.state.value);
      row.hidden = !wanted || ++matches > most;
    }
    grid.querySelector("output").value = `${matches} of ${rows.length} match`;
    more.hidden = matches <= most;
  };
  for (const [name, field] of Object.entries(fields)) {
    const key = name + grid.dataset.key;
    const given = new URLSearchParams(location.search).get(key) ?? "";
    // A state that no scenario has any more must match none, and not all.
    if (field.options && ![...field.options].some((option) => option.value === given)) field.add(new Option(given));
    field.value = given;
    field.addEventListener("input", () => {
      show();
      const url = new URL(location);
      field.value ? url.searchParams.set(key, field.value) : url.searchParams.delete(key);
      history.replaceState(null, "", url);
    });
  }
  more.addEventListener("click", () => { most = Infinity; show(); });
  show();
}

let opened = [];
addEventListener("beforeprint", () => {
  opened = [...document.querySelectorAll(".failures details:not([open])")];
  opened.forEach((each) => { each.open = true; });
});
addEventListener("afterprint", () => opened.forEach((each) => { each.open = false; }));

// The served page reloads, unless someone is reading a scenario or typing.
if ("live" in document.body.dataset) {
  setInterval(() => document.querySelector("details[open], input:focus") || location.reload(), 15000);
}
