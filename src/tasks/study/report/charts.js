// The error along each axis, as SVG, on a logarithmic scale.
{
  const palette = ["#1f6fd0", "#1a9463", "#8c4fc9", "#0e9bb0", "#c2408c", "#7a6a15", "#1d2330"];
  const [left, right, top, bottom] = [44, 352, 10, 200];
  const shade = "#e3f1e4";

  function add(parent, name, attributes = {}, text = "") {
    const node = parent.appendChild(document.createElementNS(parent.namespaceURI, name));
    Object.entries(attributes).forEach(([key, value]) => node.setAttribute(key, value));
    node.textContent = text;
    return node;
  }

  // Numbers lie on a logarithmic scale if that spreads them more evenly; labels lie in their order.
  function horizontal(points) {
    const labels = [...new Set(points.map((point) => point.label))];
    if (points.some((point) => point.x === null) || labels.length === 1) {
      const width = (right - left) / labels.length;
      return { width, of: (point) => left + width * (labels.indexOf(point.label) + 0.5) };
    }
    const values = [...new Set(points.map((point) => point.x))].sort((a, b) => a - b);
    const scale = (f) => (value) => left + 18 + ((right - left - 36) * (f(value) - f(values[0]))) / (f(values.at(-1)) - f(values[0]));
    const closest = (at) => Math.min(...values.slice(1).map((value, i) => at(value) - at(values[i])));
    const [linear, logarithmic] = [scale((value) => value), scale((value) => Math.log(Math.max(value, 1e-300)))];
    const at = values[0] > 0 && closest(logarithmic) > closest(linear) ? logarithmic : linear;
    return { at, width: closest(at), of: (point) => at(point.x) };
  }

  function vertical(svg, points) {
    const keys = ["relative_error", "error_high", "baseline_error"];
    const values = points.flatMap((point) => [...keys.map((key) => point[key]), point.ratio && point.relative_error / point.ratio]);
    // Without its network a model can be so far off that it would flatten the rest. Then only the table has it.
    values.push(...points.map((point) => point.error_without_network).filter((value) => value < 3));
    const logs = values.filter((value) => value > 0).map(Math.log10);
    const [low, high] = logs.length ? [Math.min(...logs) - 0.35, Math.max(...logs) + 0.1] : [-1, 0];
    const y = (value) => bottom - ((bottom - top) * (Math.max(Math.log10(value), low) - low)) / (high - low);
    for (let power = Math.floor(low); power <= high; power += Math.ceil((high - low) / 8)) {
      for (const value of (high - low < 3 ? [1, 2, 5] : [1]).map((digit) => digit * 10 ** power)) {
        if (Math.log10(value) < low || Math.log10(value) > high) continue;
        add(svg, "line", { x1: left, x2: right, y1: y(value), y2: y(value), stroke: "#dde1ea" });
        add(svg, "text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, short(value));
      }
    }
    return y;
  }

  // The range that was trained on or, failing that, the reference points.
  function shadeTraining(svg, chart, x) {
    const references = new Set(chart.points.filter((point) => point.is_reference).map(x.of));
    const half = x.at ? 4 : x.width / 2;
    const spans = chart.trained && x.at ? [chart.trained.map(x.at)] : [...references].map((at) => [at, at]);
    for (const [from, to] of spans) {
      const [start, end] = [Math.max(left, from - half), Math.min(right, to + half)];
      if (end > start) add(svg, "rect", { class: "trained", x: start, width: end - start, y: top, height: bottom - top, fill: shade });
    }
    return spans.length > 0;
  }

  // Returns the height that the labels take.
  function labelAxis(svg, chart, x) {
    const labels = new Map(chart.points.map((point) => [x.of(point), point.label]));
    const longest = Math.min(26, Math.max(...[...labels.values()].map((label) => label.length)));
    const slanted = 6.6 * longest > x.width;
    for (const [at, label] of labels) {
      const place = slanted ? { "text-anchor": "end", transform: `rotate(-40 ${at} ${bottom + 14})` } : { "text-anchor": "middle" };
      add(svg, "text", { x: at, y: bottom + 16, ...place }, label.length > 26 ? `${label.slice(0, 25)}…` : label);
    }
    const height = slanted ? 34 + 4 * longest : 34;
    add(svg, "text", { x: (left + right) / 2, y: bottom + height, "text-anchor": "middle" }, chart.axis);
    return height + 6;
  }

  function draw(chart) {
    const figure = add(document.getElementById("charts"), "figure");
    add(figure, "figcaption", {}, chart.title || "datasets");
    figure.insertAdjacentHTML("beforeend", '<svg role="img"></svg><div class="legend"></div>');
    const [, svg, legend] = figure.children;
    const named = new Set();
    const name = (text, style) => named.has(text) || (named.add(text) && add(legend, "span", {}, text).prepend(add(legend, "i", { style })));
    const x = horizontal(chart.points);
    if (shadeTraining(svg, chart, x)) name(chart.trained && x.at ? "training range" : "reference", `height: 11px; background: ${shade}`);
    const y = vertical(svg, chart.points);
    svg.setAttribute("viewBox", `0 0 360 ${bottom + labelAxis(svg, chart, x)}`);

    // Over labels, a value is a short level stroke, since nothing lies between them.
    function trace(points, key, text, stroke, dashes) {
      const known = points.filter((point) => point[key] > 0 && y(point[key]) >= top);
      const level = (point) => `M${x.of(point) - 0.35 * x.width},${y(point[key])}h${0.7 * x.width}`;
      const joined = (point, i) => `${i ? "L" : "M"}${x.of(point)},${y(point[key])}`;
      if (known.length === 0) return;
      const d = known.map(x.at && known.length > 1 ? joined : level).join("");
      add(svg, "path", { d, stroke, fill: "none", "stroke-width": 1.6, "stroke-dasharray": dashes ? "4 3" : "none" });
      name(text, `border-top: 2px ${dashes ? "dashed" : "solid"} ${stroke}`);
    }

    const series = [...new Set(chart.points.map((point) => point.series))];
    series.forEach((label, index) => {
      const colour = palette[index % palette.length];
      const points = chart.points.filter((point) => point.series === label).sort((a, b) => x.of(a) - x.of(b));
      name(label, `border-top: 2px solid ${colour}`);
      if (x.at) trace(points, "relative_error", label, colour);
      trace(points, "baseline_error", "no interaction", "#d9730d");
      trace(points, "error_without_network", "no network", "#9aa1b1");
      const references = points.map((point) => ({ ...point, level: point.ratio && point.relative_error / point.ratio }));
      trace(references, "level", "error at the reference", colour, true);
      for (const point of points) {
        const at = x.of(point) + (index - (series.length - 1) / 2) * Math.min(7, (0.6 * x.width) / series.length);
        if (point.error_high !== null) {
          add(svg, "line", { class: "interval", x1: at, x2: at, y1: y(point.error_low), y2: y(point.error_high), stroke: colour, "stroke-width": 1.6 });
        }
        const dot = add(svg, "circle", { cx: at, cy: y(point.relative_error), r: 3.6, fill: point.diverged ? "#cd262c" : colour });
        add(dot, "title", {}, `${label}, ${point.label}: ${short(point.relative_error)}; ${point.diverged} diverged`);
        if (point.diverged) name("some diverged", "width: 8px; height: 8px; border-radius: 4px; background: #cd262c");
      }
    });
  }

  data.charts.forEach(draw);
}
