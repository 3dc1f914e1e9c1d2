// Line charts of the curves, as SVG.
{
  const colours = { model: "#1f6fd0", "no interaction": "#d9730d", truth: "#1d2330" };

  function element(parent, name, attributes, text) {
    const made = document.createElementNS(parent.namespaceURI, name);
    for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
    if (text !== undefined) made.textContent = text;
    return parent.appendChild(made);
  }

  // Round values from 0 to at most `top`.
  function ticks(top) {
    const power = 10 ** Math.floor(Math.log10(top / 4));
    const step = power * [1, 2, 5, 10].find((factor) => top / (factor * power) <= 5);
    return Array.from({ length: Math.floor(top / step) + 1 }, (_, i) => i * step);
  }

  function chart(title, unit, series) {
    const figure = element(document.getElementById("charts"), "figure", {});
    element(figure, "figcaption", {}, unit ? `${title},${unit}` : title);
    figure.insertAdjacentHTML("beforeend", '<svg viewBox="0 0 360 250" role="img"></svg>');
    const svg = figure.lastChild;
    const curves = Object.values(series);
    const duration = (curves[0].length - 1) * data.dt;
    const top = 1.05 * (curves.flat().reduce((a, b) => Math.max(a, b), 0) || 1);
    const x = (time) => 52 + (292 * time) / duration;
    const y = (value) => 212 - (184 * value) / top;
    for (const value of ticks(top)) {
      element(svg, "line", { x1: x(0), x2: x(duration), y1: y(value), y2: y(value), stroke: "#e4e7ee" });
      element(svg, "text", { x: 46, y: y(value) + 4, "text-anchor": "end" }, short(value));
    }
    for (const time of ticks(duration)) element(svg, "text", { x: x(time), y: 228, "text-anchor": "middle" }, short(time));
    element(svg, "text", { x: 198, y: 245, "text-anchor": "middle" }, units.time ? `time,${units.time}` : "time");
    let left = 52;
    for (const [name, curve] of Object.entries(series)) {
      const points = curve.map((value, i) => `${x(i * data.dt).toFixed(1)},${y(value).toFixed(1)}`).join(" ");
      const dashes = name === "truth" ? "4 3" : "none";
      const style = { fill: "none", stroke: colours[name], "stroke-width": 2, "stroke-dasharray": dashes };
      element(svg, "polyline", { points, ...style });
      element(svg, "line", { x1: left, x2: left + 14, y1: 12, y2: 12, ...style });
      element(svg, "text", { x: left + 18, y: 16 }, name);
      left += 34 + 6.5 * name.length;
    }
  }

  const rms = (key) => ({ model: data.model[key].map(Math.sqrt), "no interaction": data.baseline[key].map(Math.sqrt) });
  chart("RMS position error per axis", units.length, rms("position_mse"));
  chart("RMS velocity error per axis", units.speed, rms("velocity_mse"));
  chart("Kinetic energy", units.energy, {
    model: data.model.kinetic_energy,
    "no interaction": data.baseline.kinetic_energy,
    truth: data.truth.kinetic_energy,
  });
}
