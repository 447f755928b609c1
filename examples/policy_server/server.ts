// A policy that runs outside the sandbox, as a large model on a GPU would. The operator runs and trusts it.
//
//   deno run --allow-net=127.0.0.1 examples/policy_server/server.ts
//   armlock run examples/policy_server/remote --scene two-link --grant remote:net=127.0.0.1:8642
//   armlock run examples/policy_server/remote_python --scene two-link --grant remote_python:net=127.0.0.1:8642

interface ActionRequest {
  goal: number[];
  position: number[];
  velocity: number[];
}

Deno.serve({ hostname: "127.0.0.1", port: Number(Deno.args[0] ?? 8642) }, async (request) => {
  const { goal, position, velocity }: ActionRequest = await request.json();
  return Response.json(goal.map((target, i) => 8 * (target - position[i]) - 3 * velocity[i]));
});
