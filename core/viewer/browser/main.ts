// The entry point of a report's script.
import type { RunGroup } from "../report_data.ts";
import { readChunk } from "./data/read_chunk.ts";
import { showReport } from "./report_page.ts";

readChunk<RunGroup[]>(-1).then(({ value: groups }) => showReport(document.body, groups));
