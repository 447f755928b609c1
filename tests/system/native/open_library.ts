// Importing this module makes the native engine the default of the importing test file, which has its own thread.
import { findNativeLibrary } from "../../../core/physics/native/find_library.ts";
import { openNativeLibrary } from "../../../core/physics/native/library.ts";

export const LIBRARY_PATH = findNativeLibrary("python3");
openNativeLibrary(LIBRARY_PATH);
