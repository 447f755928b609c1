// The `armlock` module that plugins import: the types of the plugin and task interfaces, and control helpers.
export type * from "./contract.ts";
export type * from "./task_contract.ts";
export { clip, holdingAction, isDrivenBy, torqueAction } from "./actions.ts";
export { type IkOptions, type IkSolution, solveIk } from "./solve_ik.ts";
export { solveLinear } from "./solve_linear.ts";
