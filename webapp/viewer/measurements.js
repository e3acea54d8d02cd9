// Lengths and the cardiothoracic ratio. World coordinates are millimetres, or pixels where the spacing is unknown.
import { annotation, LengthTool } from "@cornerstonejs/tools";

const vectorOf = ({ handles: { points } }) => [points[1][0] - points[0][0], points[1][1] - points[0][1]];
export const lengthOf = (line) => Math.hypot(...vectorOf(line));

/** Draws like a length. Two of its lines make a ratio, and a third starts again. */
export class RatioTool extends LengthTool {
  static toolName = "Ratio";

  constructor(...settings) {
    super(...settings);
    const startLine = this.addNewAnnotation;
    this.addNewAnnotation = (event) => {
      const earlier = drawnWith(RatioTool, event.detail.element);
      if (earlier.length >= 2) remove(earlier);
      return startLine(event);
    };
    // The second line may start on the first, which can be taken hold of only once both are there.
    for (const name of ["isPointNearTool", "getHandleNearImagePoint"]) {
      const near = this[name].bind(this);
      this[name] = (element, ...rest) => (drawnWith(RatioTool, element).length > 1 ? near(element, ...rest) : undefined);
    }
  }
}

export function lengthLabel(line, pane) {
  return [pane.formatLength(lengthOf(line))];
}

export function ratioLabel(line, pane) {
  const widths = cardiothoracic(pane.element);
  if (!widths) return lengthLabel(line, pane);
  return [line === widths.thoraxLine ? `Thorax ${pane.formatLength(widths.thorax)}` : `Heart ${pane.formatLength(widths.heart)}`];
}

/**
 * The longer line is the thorax. The heart's borders lie at different heights, so its width is taken along that line.
 * Undefined until both are drawn.
 */
export function cardiothoracic(element) {
  const lines = drawnWith(RatioTool, element).map(({ data }) => data);
  const [heartLine, thoraxLine] = lines.sort((a, b) => lengthOf(a) - lengthOf(b));
  if (!thoraxLine || !lengthOf(heartLine)) return undefined;
  const [across, along, thorax] = [vectorOf(heartLine), vectorOf(thoraxLine), lengthOf(thoraxLine)];
  return { heartLine, thoraxLine, thorax, heart: Math.abs(across[0] * along[0] + across[1] * along[1]) / thorax };
}

export function eraseMeasurements(element) {
  remove([...drawnWith(LengthTool, element), ...drawnWith(RatioTool, element)]);
}

export function linesOn(element) {
  return [...drawnWith(LengthTool, element), ...drawnWith(RatioTool, element)].filter(({ data }) => lengthOf(data) > 0);
}

export function addLine(pane, kind, points) {
  const metadata = { ...pane.viewport.getViewReference(), toolName: (kind === "ratio" ? RatioTool : LengthTool).toolName };
  const data = { handles: { points, activeHandleIndex: null, textBox: { hasMoved: false } }, cachedStats: {} };
  annotation.state.addAnnotation({ invalidated: true, metadata, data }, pane.element);
}

export function removeLine({ annotationUID }) {
  annotation.state.removeAnnotation(annotationUID);
}

function drawnWith(tool, element) {
  return annotation.state.getAnnotations(tool.toolName, element) ?? [];
}

function remove(lines) {
  [...lines].forEach(removeLine);
}
