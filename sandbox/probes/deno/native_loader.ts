// The guest's loader rewrites every `import` in a plugin's source. These functions reach Deno's own loader.

/** Calls `import()` from generated code, which the guest's loader has not rewritten. */
export const importNatively = new Function("url", "type", "return import(url, type && { with: { type } })") as (
  url: string,
  type?: string,
) => Promise<{ default: unknown }>;

export function toFileUrl(path: string): string {
  const absolutePath = path.startsWith("/") ? path : `${Deno.cwd()}/${path}`;
  return `file://${absolutePath.split("/").map(encodeURIComponent).join("/")}`;
}

export function toDataUrl(code: string): string {
  return `data:text/javascript,${encodeURIComponent(code)}`;
}

/** Starts a worker, and returns its first message. */
export function runWorker(url: string, options?: WorkerOptions): Promise<unknown> {
  const worker = new Worker(url, { type: "module", ...options });
  return new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => resolve(data);
    worker.onerror = (event) => {
      event.preventDefault();
      reject(event.message);
    };
  }).finally(() => worker.terminate());
}
