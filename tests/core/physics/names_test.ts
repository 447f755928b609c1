import assert from "node:assert/strict";
import { getElementNames } from "../../../core/physics/names.ts";
import { createScene, createSliderModel } from "../../support/simulate.ts";

Deno.test("an unnamed element has an empty name, and plugins receive a name made from its id", async () => {
  const body = '<body><joint name="é"/><joint axis="1 0 0"/><geom size="0.1"/></body>';
  const { model, robot } = await createScene({}, {
    "model.xml": createSliderModel({ body, actuator: '<motor joint="rail"/>' }),
  });
  assert.deepEqual(getElementNames(model, "body"), ["world", "cart", ""]);
  assert.deepEqual([...robot.joints, ...robot.actuators].map(({ name }) => name), [
    "rail",
    "é",
    "joint 2",
    "actuator 0",
  ]);
});
