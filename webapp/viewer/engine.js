// Setting Cornerstone up, once for the page.
import { Enums, getShouldUseCPURendering, init as initCore, metaData, RenderingEngine } from "@cornerstonejs/core";
import { addTool, annotation, init as initTools, LengthTool, PanTool, WindowLevelTool, ZoomTool } from "@cornerstonejs/tools";
import { RatioTool } from "./measurements.js";

/** By the names that the toolbar's buttons carry. */
export const TOOLS = { window: WindowLevelTool, pan: PanTool, zoom: ZoomTool, length: LengthTool, ratio: RatioTool };

const LINE_COLOUR = "rgb(255, 214, 90)";
const HOVERED_COLOUR = "rgb(140, 202, 250)";
let started = false;
let engine;

/** Whether images can be drawn here. Without WebGL Cornerstone would fall back on a renderer that lacks its tools. */
export function startCornerstone() {
  if (!started) {
    started = true;
    initCore({ rendering: { webGlContextCount: 1 } });
    initTools();
    Object.values(TOOLS).forEach(addTool);
    metaData.addProvider((type) => (type === Enums.MetadataModules.GENERAL_SERIES ? { modality: "DX" } : undefined));
    const { style } = annotation.config;
    const colours = ["color", "textBoxColor"].flatMap((part) => [
      [part, LINE_COLOUR],
      [`${part}Selected`, LINE_COLOUR],
      [`${part}Highlighted`, HOVERED_COLOUR],
    ]);
    style.setDefaultToolStyles({
      global: {
        ...style.getDefaultToolStyles().global,
        ...Object.fromEntries(colours),
        lineWidth: "1.5",
        textBoxBackground: "rgba(0, 0, 0, 0.6)",
        textBoxFontFamily: "system-ui, sans-serif",
      },
    });
  }
  return !getShouldUseCPURendering();
}

/** It outlives the viewers, so that the next case finds its WebGL context made and its shaders compiled. */
export function renderingEngine() {
  return (engine ??= new RenderingEngine());
}
