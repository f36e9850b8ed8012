/** @import { Child } from "./dom.js" */
import { uPlot } from "../vendor/uplot.js";
import { h } from "./dom.js";

const HEIGHT = 132;
/** With fewer points than this, bars keep their width and leave room to the right. */
const FEWEST_SLOTS = 12;
const BAR_SHARE = 0.6;
const WIDEST_BAR = 40;
const DARK = matchMedia("(prefers-color-scheme: dark)");

/**
 * @typedef {object} Plotted
 * @property {string} title
 * @property {"bars" | "line"} shape Bars of several series are stacked.
 * @property {string[]} points What each is called, from left to right.
 * @property {{label: string, colour: string, values: (number | null)[]}[]} series A colour is a variable's name.
 * @property {(value: number) => string} format
 * @property {(value: number) => string} [formatTick]
 * @property {number[]} [steps] The distances that ticks may have.
 * @property {string[]} [links] Where a click on each point leads.
 */

const WHOLE_STEPS = Array.from({ length: 16 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();

/** A canvas knows neither the page's width nor its variables, so it is drawn again when they change. */
class Plot extends HTMLElement {
  #plotted;
  /** @type {uPlot | undefined} */
  #chart;
  #resizes = new ResizeObserver(() => this.#chart?.setSize({ width: this.clientWidth, height: HEIGHT }));
  #themeSwitches = new MutationObserver(() => this.#draw());

  /** @param {Plotted} plotted */
  constructor(plotted) {
    super();
    this.#plotted = plotted;
  }

  #draw = () => {
    this.#chart?.destroy();
    const { points, series, links } = this.#plotted;
    // The top of a stack is drawn first, and the lower parts over it.
    const heights = series.map((_, index) => stackedUpTo(series.slice(0, index + 1))).reverse();
    const chart = new uPlot(this.#options(), [points.map((_, index) => index), ...heights], this);
    chart.over.classList.toggle("linked", links !== undefined);
    chart.over.onclick = () => {
      const link = links?.[chart.cursor.idx ?? -1];
      if (link) location.hash = link;
    };
    this.#chart = chart;
  };

  connectedCallback() {
    this.#draw();
    this.#resizes.observe(this);
    this.#themeSwitches.observe(document.documentElement, { attributeFilter: ["data-theme"] });
    DARK.addEventListener("change", this.#draw);
  }

  disconnectedCallback() {
    DARK.removeEventListener("change", this.#draw);
    this.#themeSwitches.disconnect();
    this.#resizes.disconnect();
    this.#chart?.destroy();
    this.#chart = undefined;
  }

  /** @returns {uPlot.Options} */
  #options() {
    const { points, series, format, formatTick = format, steps = WHOLE_STEPS } = this.#plotted;
    return {
      width: this.clientWidth,
      height: HEIGHT,
      padding: [8, 4, 8, 0],
      cursor: { y: false, drag: { x: false }, points: { show: false } },
      legend: { markers: { width: 0, fill: (_, index) => `var(--${series.at(-index)?.colour})` } },
      scales: {
        x: { time: false, range: [-0.5, Math.max(points.length, FEWEST_SLOTS) - 0.5] },
        y: { range: (_chart, _lowest, highest) => [0, Math.max(highest * 1.1, 1)] },
      },
      axes: [
        { show: false },
        {
          font: `11px ${getComputedStyle(this).fontFamily}`,
          stroke: this.#colour("faint"),
          grid: { stroke: this.#colour("line"), width: 1 },
          ticks: { show: false },
          incrs: steps,
          space: 28,
          size: 58,
          values: (_, ticks) => ticks.map(formatTick),
        },
      ],
      series: [
        { label: " ", value: (_chart, _value, _series, index) => points[index ?? points.length - 1] ?? "" },
        ...series.map((each) => this.#series(each)).reverse(),
      ],
    };
  }

  /** @type {(series: Plotted["series"][number]) => uPlot.Series} */
  #series({ label, colour, values }) {
    const { shape, format } = this.#plotted;
    /** @type {uPlot.Series.Value} Until a point is hovered over, the legend shows the last. */
    const value = (_chart, _height, _series, index) => {
      const own = values[index ?? values.length - 1] ?? null;
      return own === null ? "—" : format(own);
    };
    if (shape === "line") {
      const points = { show: true, size: 6, fill: this.#colour("surface") };
      return { label, value, stroke: this.#colour(colour), width: 1.6, spanGaps: true, points };
    }
    const paths = uPlot.paths.bars?.({ size: [BAR_SHARE, WIDEST_BAR] });
    return { label, value, fill: this.#colour(colour), width: 0, paths, points: { show: false } };
  }

  /**
   * A variable holds a colour for each theme, and only a property that uses it says which applies.
   * @param {string} name
   */
  #colour(name) {
    this.style.outlineColor = `var(--${name})`;
    return getComputedStyle(this).outlineColor;
  }
}

customElements.define("data-plot", Plot);

/** @type {(series: Plotted["series"]) => (number | null)[]} */
function stackedUpTo(series) {
  const top = series.at(-1)?.values ?? [];
  return top.map((own, point) =>
    own === null ? null : series.reduce((sum, { values }) => sum + (values[point] ?? 0), 0),
  );
}

/** @param {Plotted} plotted */
export function plot(plotted) {
  // A page that refreshes itself keeps the plot until its data differs.
  const key = JSON.stringify([plotted.title, plotted.points, plotted.series]);
  const attributes = { class: "chart", "aria-label": plotted.title, "data-key": key, "data-island": true };
  return h("figure", attributes, h("h3", {}, plotted.title), new Plot(plotted));
}

/** @type {(...children: Child[]) => HTMLElement} */
export function plots(...children) {
  return h("div", { class: "charts", "data-key": "charts" }, children);
}
