// Compares pairs of PD gains on the same 100 sampled scenarios. Each pair writes a run directory in runs/.
//   deno run --allow-run --allow-read examples/gain_sweep.ts
import { run } from "../mod.ts";

const rows = [];
for (const kp of [4, 8, 16]) {
  for (const kd of [3, 6]) {
    const { results: [pd], receipts } = await run({
      plugins: ["pd"],
      scene: "two-link",
      episodes: 100,
      params: { kp, kd },
    });
    rows.push({
      kp,
      kd,
      succeeded: pd.succeeded,
      "mean time [s]": Number(pd.meanTimeToSuccess?.toFixed(2)),
      "worst overshoot [rad]": Number(Math.max(...receipts.map(({ metrics }) => metrics.overshoot ?? 0)).toFixed(3)),
    });
  }
}
console.table(rows);
