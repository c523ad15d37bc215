import { homedir } from "node:os";
import { join } from "node:path";

/** Where `make test` installs Python's packages. */
export const PYTHON_TOOLS = join(process.env.HOOKPOST_CACHE ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "hookpost"), "python");
export const PYTHON = join(PYTHON_TOOLS, "bin/python");
