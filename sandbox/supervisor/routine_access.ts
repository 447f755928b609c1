// The denied accesses that runtimes and libraries make on their own. The rule depends only on the operation and the
// target, never on which code made the call, and no listed target holds an operator's data. They are still denied.
import { existsSync } from "node:fs";
import type { Operation } from "./access_log.ts";

/** Descriptions of the hardware, the time zone, the locale, the fonts and the guest's own process. */
const SYSTEM_DESCRIPTIONS = [
  /^\/proc\/(cpuinfo|meminfo|stat|filesystems|mounts|version|sys\/(vm\/overcommit_memory|crypto\/fips_enabled))$/,
  /^\/proc\/self\/(auxv|cgroup|environ|maps|mountinfo|stat|statm|status)$/,
  /^\/sys\/(devices\/system\/(cpu|node)|fs\/cgroup|kernel\/mm\/transparent_hugepage)(\/|$)/,
  /^\/etc\/(localtime|timezone|os-release|locale\.alias|ssl\/openssl\.cnf)$/,
  /^\/usr\/(local\/)?share\/(fonts|locale|zoneinfo)(\/|$)/,
  /^\/usr\/(X11R6\/lib\/X11|lib\/openoffice\/share)\/fonts(\/|$)/,
  /^\/usr\/lib\/(os-release|ssl\/openssl\.cnf)$/,
];
/** What glibc tries in order to resolve any host name, and the public certificates that every HTTP client loads. */
const NAME_CACHE_SOCKET = "/var/run/nscd/socket";
const NETWORK_SETTINGS = /^\/etc\/(resolv|gai)\.conf$|\/ssl\/(cert\.pem|certs\/ca-certificates\.crt)$/;
const SHARED_LIBRARY = /\/lib[\w.+-]+\.so(\.\d+)*$/;

/** The variables by which Node's modules and npm packages choose colors and debugging output. */
const ROUTINE_VARIABLES =
  /^(CI|COLORTERM|DEBUG|FORCE_COLOR|NO_COLOR|TERM|TZ|LANG|LC_ALL|NODE_(DEBUG|DISABLE_COLORS|ENV|OPTIONS|PATH))$/;

/** For a file, `target` is an absolute path. */
export function isRoutineAccess(operation: Operation, target: string): boolean {
  if (operation === "environment") return ROUTINE_VARIABLES.test(target);
  if (operation === "connect") return target === NAME_CACHE_SOCKET;
  if (operation !== "read" || target.includes("/..")) return false;
  // The dynamic loader tries each directory of its search path.
  return SYSTEM_DESCRIPTIONS.some((pattern) => pattern.test(target)) || NETWORK_SETTINGS.test(target) ||
    (SHARED_LIBRARY.test(target) && !existsSync(target));
}
