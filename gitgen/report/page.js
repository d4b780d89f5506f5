for (const grid of document.querySelectorAll(".grid")) {
  const [search, eventful] = grid.querySelectorAll("input");
  const more = grid.querySelector("button");
  const rows = [...grid.querySelectorAll("tbody tr")].map((row) => [
    row,
    [...row.querySelectorAll("th, .chip")].map((cell) => cell.textContent).join(" ").toLowerCase(),
  ]);
  let most = 100;
  const show = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    let matches = 0;
    for (const [row, text] of rows) {
      const wanted = words.every((word) => text.includes(word)) && (!eventful.checked || "eventful" in row.dataset);
      row.hidden = !wanted || ++matches > most;
    }
    grid.querySelector("output").value = `Showing ${Math.min(matches, most)} of ${rows.length}`;
    more.hidden = matches <= most;
  };
  grid.addEventListener("input", show);
  more.addEventListener("click", () => { most = Infinity; show(); });
  show();
}
