// The conformance suite: the tests that `deno task test` runs on the WebAssembly engine, run again on the native one.
import "./open_library.ts";
import "../../core/env/disturbances_test.ts";
import "../../core/env/evaluator_test.ts";
import "../../core/env/floating_base_test.ts";
import "../../core/env/vector_environment_test.ts";
import "../../core/physics/model_features_test.ts";
import "../../core/tasks/place_object_test.ts";
import "../../core/tasks/reach_pose_test.ts";
