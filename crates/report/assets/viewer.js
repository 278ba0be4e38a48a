// The gallery: the chosen row's molecule, in 3Dmol.js.
(() => {
  const PLAY_MILLISECONDS = 3000;
  // On a path, a bond appears once its length is within this share of its last.
  const BOND_TOLERANCE = 0.3;
  const BALLS = { stick: { radius: 0.13 }, sphere: { scale: 0.22 } };
  const WIRE = { stick: { radius: 0.07 } };
  const REFERENCE = { stick: { radius: 0.09, color: "#2da44e" } };

  const byId = (id) => document.getElementById(id);
  const exhibits = JSON.parse(byId("exhibits").textContent);
  const rows = [...document.querySelectorAll("#gallery tbody tr")];
  const [poses, slider, overlay] = [byId("pose"), byId("frame"), document.querySelector("#overlay input")];
  let viewer, exhibit, timer;
  try {
    const dark = matchMedia("(prefers-color-scheme: dark)").matches;
    viewer = $3Dmol.createViewer(byId("viewer"), { backgroundColor: dark ? "#121212" : "#f6f8fa", antialias: true });
  } catch {
    byId("controls").remove();
    byId("viewer").textContent = "The 3D viewer needs WebGL, which this browser does not offer.";
    return;
  }

  const distance = (points, [a, b]) => Math.hypot(...points[a].map((x, axis) => x - points[b][axis]));

  function add(points, style, bonds = exhibit.bonds) {
    const atoms = points.map(([x, y, z], index) => (
      { elem: exhibit.elements[index], x, y, z, index, serial: index, bonds: [], bondOrder: [] }
    ));
    for (const [a, b, order] of bonds) {
      for (const [from, to] of [[a, b], [b, a]]) {
        atoms[from].bonds.push(to);
        atoms[from].bondOrder.push(order);
      }
    }
    const model = viewer.addModel();
    model.addAtoms(atoms);
    model.setStyle({}, style);
  }

  // Adds what the controls ask for, and describes it.
  function compose() {
    const { path } = exhibit;
    const frame = slider.valueAsNumber;
    if (exhibit.poses.length === 0) return "no structure to show";
    if (frame < path.length - 1) {
      const formed = (bond) => Math.abs(distance(path[frame], bond) / distance(path.at(-1), bond) - 1) < BOND_TOLERANCE;
      add(path[frame], BALLS, frame === 0 ? [] : exhibit.bonds.filter(formed));
      return frame === 0 ? "the prior" : `frame ${frame} of ${path.length - 1}`;
    }
    const shown = poses.value === "all" ? exhibit.poses : [exhibit.poses[poses.value]];
    for (const { sample, reference } of shown) {
      add(sample, shown.length > 1 ? WIRE : BALLS);
      if (reference && overlay.checked) add(reference, REFERENCE);
    }
    if (shown.length > 1) return `${shown.length} samples, superposed`;
    return shown[0].reference ? `${shown[0].rmsd.toFixed(2)} Å from the nearest reference` : "";
  }

  function draw() {
    viewer.removeAllModels();
    byId("caption").textContent = [exhibit.name, compose()].filter(Boolean).join(": ");
    viewer.render();
  }

  function showEnd() {
    clearInterval(timer);
    slider.value = slider.max;
    draw();
  }

  function choose(index) {
    exhibit = exhibits[index];
    rows.forEach((row) => row.removeAttribute("aria-current"));
    rows[index].setAttribute("aria-current", "true");
    poses.replaceChildren(...exhibit.poses.map((_, pose) => new Option(`sample ${pose + 1}`, pose)));
    poses.add(new Option("all of these", "all"));
    poses.hidden = exhibit.poses.length < 2;
    byId("overlay").hidden = !exhibit.poses.some((pose) => pose.reference);
    byId("path").hidden = exhibit.path.length < 2;
    slider.max = Math.max(exhibit.path.length - 1, 0);
    showEnd();
    viewer.zoomTo();
    viewer.setSlab(-200, 200);
    viewer.render();
  }

  function showFrame(frame) {
    poses.selectedIndex = 0;
    slider.value = frame;
    draw();
  }

  rows.forEach((row, index) => {
    row.tabIndex = 0;
    row.addEventListener("click", () => choose(index));
    row.addEventListener("keydown", (event) => event.key === "Enter" && choose(index));
  });
  poses.addEventListener("change", showEnd);
  overlay.addEventListener("change", draw);
  slider.addEventListener("input", () => {
    clearInterval(timer);
    showFrame(slider.value);
  });
  byId("play").addEventListener("click", () => {
    clearInterval(timer);
    showFrame(0);
    const advance = () => (slider.value === slider.max ? clearInterval(timer) : showFrame(slider.valueAsNumber + 1));
    timer = setInterval(advance, PLAY_MILLISECONDS / exhibit.path.length);
  });
  if (rows.length > 0) choose(0);
})();
