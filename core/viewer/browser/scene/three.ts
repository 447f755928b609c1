// Re-exports three.js and its add-ons with their type declarations, which are in a separate package.
// @ts-types="@types/three"
export * from "three";
// @ts-types="@types/three/examples/jsm/controls/OrbitControls.d.ts"
export { OrbitControls } from "three/addons/controls/OrbitControls.js";
// @ts-types="@types/three/examples/jsm/lines/Line2.d.ts"
export { Line2 } from "three/addons/lines/Line2.js";
// @ts-types="@types/three/examples/jsm/lines/LineGeometry.d.ts"
export { LineGeometry } from "three/addons/lines/LineGeometry.js";
// @ts-types="@types/three/examples/jsm/lines/LineMaterial.d.ts"
export { LineMaterial } from "three/addons/lines/LineMaterial.js";
// @ts-types="@types/three/examples/jsm/utils/BufferGeometryUtils.d.ts"
export { toCreasedNormals } from "three/addons/utils/BufferGeometryUtils.js";
