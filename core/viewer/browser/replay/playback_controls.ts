import type { Recording } from "../../figure/recording.ts";
import { createElement, createIconButton, createSelect, setChildren } from "../ui/dom.ts";
import { formatTermination, getOutcomeStyle, getOutcomeSymbol, SIDES } from "../ui/format.ts";

const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4];
/** The number of frames that an arrow key moves by while Shift is pressed. */
const SHIFT_FRAME_COUNT = 20;

/** The current time of a replay, with the buttons and the timeline that change it. */
export class PlaybackControls {
  readonly element: HTMLElement;
  /** The sorted union of all recordings' frame times [s]. The slider's value is an index into it. */
  #times = [0];
  /** Defined during playback. */
  #animationFrameId: number | undefined;
  #speed = 1;
  readonly #playButton = createElement("button", { className: "play", onclick: () => this.togglePlayback() });
  readonly #timeLabel = createElement("span", "current-time");
  readonly #timelineBars = createElement("div", "timeline-bars");
  readonly #slider: HTMLInputElement = createElement("input", {
    type: "range",
    ariaLabel: "Time",
    oninput: () => this.#pauseAtIndex(this.#slider.valueAsNumber),
  });

  constructor(readonly onTimeChange: (time: number) => void) {
    const speedSelect = createSelect("Speed", SPEEDS.map((speed) => `${speed}×`), (i) => this.#speed = SPEEDS[i]);
    speedSelect.selectedIndex = SPEEDS.indexOf(1);
    this.element = createElement(
      "div",
      "playback-controls",
      createElement("div", "buttons", [
        this.#playButton,
        createIconButton("Step back", "‹", () => this.#stepFrames(-1)),
        createIconButton("Step forward", "›", () => this.#stepFrames(1)),
        speedSelect,
        this.#timeLabel,
      ]),
      createElement("div", "timeline", this.#timelineBars, this.#slider),
    );
  }

  get duration(): number {
    return this.#times.at(-1)!;
  }

  get speed(): number {
    return this.#speed;
  }

  get time(): number {
    return this.#times[this.#slider.valueAsNumber] ?? 0;
  }

  /** Seeks to the last frame, which shows the outcomes. With `keepTime`, it does so only from the last frame. */
  setRecordings(recordings: Recording[], keepTime: boolean): void {
    const keptTime = keepTime && this.time < this.duration ? this.time : undefined;
    this.#times = [...new Set(recordings.flatMap(({ times }) => times))].sort((a, b) => a - b);
    this.#slider.max = String(this.#times.length - 1);
    this.#playButton.disabled = this.#slider.disabled = this.duration === 0;
    const bars = recordings.map(({ receipt, times, lastFrame }, side) => {
      const style = {
        ...receipt && getOutcomeStyle(receipt.outcome),
        "--fraction": String(times[lastFrame] / (this.duration || 1)),
      };
      const sideLabel = createElement("b", SIDES[side], SIDES[side].toUpperCase());
      const text = receipt ? `${getOutcomeSymbol(receipt.outcome)} ${formatTermination(receipt)}` : "not attempted";
      return createElement("div", { className: "timeline-bar", style }, sideLabel, ` ${text}`);
    });
    setChildren(this.#timelineBars, bars);
    if (keptTime === undefined) this.#pauseAtIndex(Infinity);
    else this.#setIndex(this.#findIndex(keptTime));
  }

  seekToTime(time: number): void {
    this.#pauseAtIndex(this.#findIndex(time));
  }

  togglePlayback(): void {
    if (this.#animationFrameId !== undefined) return this.pausePlayback();
    let time = this.time < this.duration ? this.time : 0;
    let previousTimestamp = performance.now();
    const advanceTime = (): void => {
      const timestamp = performance.now();
      time += this.#speed * (timestamp - previousTimestamp) / 1000;
      previousTimestamp = timestamp;
      this.#setIndex(this.#findIndex(time));
      if (time < this.duration) this.#animationFrameId = requestAnimationFrame(advanceTime);
      else this.pausePlayback();
    };
    this.#playButton.ariaLabel = "Pause";
    advanceTime();
  }

  pausePlayback(): void {
    cancelAnimationFrame(this.#animationFrameId ?? 0);
    this.#animationFrameId = undefined;
    this.#playButton.ariaLabel = "Play";
  }

  /** Returns false if `key` is not a playback shortcut. */
  handleKey({ key, shiftKey }: KeyboardEvent): boolean {
    const frameCount = shiftKey ? SHIFT_FRAME_COUNT : 1;
    const delta = { ArrowLeft: -frameCount, ArrowRight: frameCount, Home: -Infinity, End: Infinity }[key];
    if (delta) this.#stepFrames(delta);
    else if (key === " ") this.togglePlayback();
    return delta !== undefined || key === " ";
  }

  #findIndex(time: number): number {
    return this.#times.findLastIndex((frameTime) => frameTime <= time);
  }

  #stepFrames(delta: number): void {
    this.#pauseAtIndex(this.#slider.valueAsNumber + delta);
  }

  #pauseAtIndex(index: number): void {
    this.pausePlayback();
    this.#setIndex(index);
  }

  #setIndex(requestedIndex: number): void {
    const index = Math.max(0, Math.min(requestedIndex, this.#times.length - 1));
    const time = this.#times[index];
    this.#slider.valueAsNumber = index;
    setChildren(this.#timeLabel, this.#slider.ariaValueText = `${time.toFixed(3)} s`);
    this.onTimeChange(time);
  }
}
