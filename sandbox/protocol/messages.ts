// The messages that the core sends to a guest. docs/protocol.md shows their order, and guest_messages.ts the replies.
import type { Obstacle, Robot } from "../sdk/contract.ts";

export const PROTOCOL_VERSION = 2;

/** Consecutive numbers in an observation row, and their property path in the observation object. */
export interface Field {
  path: string[];
  /** Absent for a single number. */
  size?: number;
}

/** A JavaScript plugin's file, ready for the guest's loader. */
export type Module =
  | {
    kind: "module" | "commonjs";
    /** The body of a function, with the lines of the original. */
    code: string;
    /** Specifier to the key of another module. */
    links: Record<string, string>;
    /** The keys to evaluate before this module. */
    first: string[];
  }
  | { kind: "json" | "text" | "bytes"; file: string }
  /** A module that fails when it is imported. `unparsed` means that it has a syntax error. */
  | { kind: "broken"; reason: string; unparsed?: true };

export interface Program {
  /** The entry file, relative to the working directory. */
  entry: string;
  /** By key, which for code is the file's path. Empty for guests that load their own files. */
  modules: Record<string, Module>;
}

export interface Setup {
  type: "setup";
  program: Program;
  params: Record<string, unknown>;
  /** What the plugin's `prepare` returned. */
  prepared?: unknown;
  /** Absent when the core only calls functions. */
  scene?: { robot: Robot; dt: number; timeLimit: number; fields: Field[] };
}

export interface Start {
  id: number;
  /** Four 32-bit words that seed the plugin's random generators. */
  seed: number[];
  goal: unknown;
  /** The numbers of `goal`, as a Gymnasium environment and a dataset have them. */
  goalVector: number[];
  obstacles: Obstacle[];
  instruction?: string;
  instructionOnly?: boolean;
  /** Present if the scenario overrides the scene's time limit [s]. */
  timeLimit?: number;
  /** Present when the episode may `ask` on the topic "llm". */
  llm?: true;
}

/**
 * The payload is the round number, then a row for each running episode: its id and its observation. A frame without a
 * message is a step that starts and ends no episode.
 */
export interface Step {
  type: "step";
  end: number[];
  start: Start[];
}

/** Calls an export of the entry file, outside any episode. */
export interface Call {
  type: "call";
  name: string;
  args: unknown[];
  /** Present when the call may `ask` on the topic "llm". The guest adds `llm` to the first argument. */
  llm?: true;
}

/** The reply to a guest's `ask`. */
export interface Answer {
  type: "answer";
  value: unknown;
}

export type CoreMessage = Setup | Step | Call | Answer;

/** Deno logs no attempt to start a program, so a guest reports one by reading the variable EXECUTE_MARKER + program. */
export const EXECUTE_MARKER = "armlock-execute:";
