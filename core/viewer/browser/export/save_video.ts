// Encodes a replay frame by frame, so that the video is smooth however slowly the computer renders it.
import {
  BufferTarget,
  CanvasSource,
  getFirstEncodableVideoCodec,
  Mp4OutputFormat,
  Output,
  WebMOutputFormat,
} from "mediabunny";
import { escapeToSingleLine } from "../../../base/escape.ts";
import { FONT_FAMILY } from "../../figure/figure.ts";
import type { Recording } from "../../figure/recording.ts";
import type { Viewports } from "../scene/viewports.ts";
import { getThemeColor } from "../ui/dom.ts";
import { formatTermination, getOutcomeColorName, SIDES } from "../ui/format.ts";
import { downloadFile } from "./download_file.ts";

const FRAME_RATE = 30;
const BITRATE = 4e6;
/** The width of each side's image, indexed by the number of sides minus one [px]. */
const SIDE_WIDTHS = [960, 640];
const HEIGHT = 540;
/** The last frame shows the outcomes, and is repeated for this long [s]. */
const FINAL_FRAME_DURATION = 1;

export interface VideoOptions {
  /** The simulated seconds in one second of video. */
  speed: number;
  /** Once it is aborted, no file is saved. */
  signal: AbortSignal;
  onProgress(fraction: number): void;
}

/**
 * Saves the recordings that `viewports` shows, as MP4 if the browser can encode H.264, and otherwise as WebM.
 *
 * @throws Error if the browser has no WebGL or no video encoder.
 */
export async function saveVideo(
  viewports: Viewports,
  recordings: Recording[],
  { speed, signal, onProgress }: VideoOptions,
): Promise<void> {
  const sideWidth = SIDE_WIDTHS[recordings.length - 1];
  const canvas = new OffscreenCanvas(sideWidth * recordings.length, HEIGHT);
  const context = canvas.getContext("2d")!;
  const frameRenderer = viewports.createFrameRenderer(sideWidth, HEIGHT);
  try {
    const codec = await getFirstEncodableVideoCodec(["avc", "vp9", "vp8"], {
      width: canvas.width,
      height: HEIGHT,
      bitrate: BITRATE,
    });
    if (!codec) throw new Error("this browser has no video encoder for H.264, VP9 or VP8");
    const format = codec === "avc" ? new Mp4OutputFormat({ fastStart: "in-memory" }) : new WebMOutputFormat();
    const output = new Output({ format, target: new BufferTarget() });
    const source = new CanvasSource(canvas, { codec, bitrate: BITRATE });
    output.addVideoTrack(source, { frameRate: FRAME_RATE });
    await output.start();
    const duration = Math.max(...recordings.map(({ times }) => times.at(-1)!));
    const lastIndex = Math.ceil(FRAME_RATE * duration / speed);
    for (let index = 0; index < lastIndex + FRAME_RATE * FINAL_FRAME_DURATION; index++) {
      if (signal.aborted) return await output.cancel();
      if (index <= lastIndex) {
        const time = index === lastIndex ? duration : speed * index / FRAME_RATE;
        recordings.forEach((recording, side) => {
          context.setTransform(1, 0, 0, 1, side * sideWidth, 0);
          drawSide(context, frameRenderer.renderFrame(side, time), recording, side, time);
        });
        onProgress(index / lastIndex);
        // This lets the page handle input. A hidden tab throttles timers, and takes no input.
        if (!document.hidden) await new Promise((resolve) => setTimeout(resolve));
      }
      await source.add(index / FRAME_RATE, 1 / FRAME_RATE);
    }
    await output.finalize();
    const { scene, scenario } = recordings[0];
    const nameParts = [scene.name, scenario.name, ...recordings.map(({ label }) => label)];
    downloadFile(
      new Blob([output.target.buffer!], { type: format.mimeType }),
      nameParts,
      format.fileExtension.slice(1),
    );
  } finally {
    frameRenderer.dispose();
  }
}

/** Draws `image` with the controller's name, the time and, once the episode has ended, its outcome. */
function drawSide(
  context: OffscreenCanvasRenderingContext2D,
  image: HTMLCanvasElement,
  { label, receipt, times }: Recording,
  side: number,
  time: number,
): void {
  const { width, height } = image;
  const drawText = (text: string, colorName: string, x: number, y: number, textAlign: CanvasTextAlign): void => {
    Object.assign(context, { fillStyle: getThemeColor(colorName), font: `600 18px ${FONT_FAMILY}`, textAlign });
    context.fillText(escapeToSingleLine(text), x, y, width - 140);
  };
  context.fillStyle = getThemeColor("viewport-top");
  context.fillRect(0, 0, width, height);
  context.drawImage(image, 0, 0);
  context.fillStyle = getThemeColor("border");
  if (side > 0) context.fillRect(-1, 0, 2, height);
  drawText(label, SIDES[side], 16, 30, "left");
  drawText(`${time.toFixed(2)} s`, "muted-text", width - 16, 30, "right");
  if (receipt && time >= times.at(-1)!) {
    drawText(formatTermination(receipt), getOutcomeColorName(receipt.outcome), 16, height - 16, "left");
  }
}
