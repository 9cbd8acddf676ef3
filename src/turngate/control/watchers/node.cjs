// Runs first in each Node process of the base commit's agent, and notes what sitecustomize.py does.
"use strict";

const childProcess = require("child_process");
const fs = require("fs");
const modules = require("module");
const net = require("net");
const path = require("path");
const { fileURLToPath } = require("url");

const setting = (name) => process.env[`TURNGATE_WATCH_${name}`] || "";
const [log, oldPort, newPort] = ["LOG", "OLD_PORT", "NEW_PORT"].map(setting);
const noted = new Set();

function note(kind, value) {
  const entry = `${kind} ${value}`.replace(/\0/g, "@");
  if (value === log || noted.has(entry)) return;
  noted.add(entry);
  fs.appendFileSync(log, `${entry}\0`);
}

function notePath(kind, file) {
  if (String(file).startsWith("file:")) note(kind, fileURLToPath(file));
  else if (typeof file === "string") note(kind, path.resolve(file));
}

// `before` gets the arguments, and may change them.
function watch(owner, names, before) {
  for (const name of names.filter((name) => owner[name])) {
    owner[name] = new Proxy(owner[name], {
      apply(original, self, args) {
        before(args);
        return Reflect.apply(original, self, args);
      },
    });
  }
}

function watchFiles(names, before) {
  watch(fs, [...names, ...names.map((name) => `${name}Sync`)], before);
  watch(fs.promises, names, before);
}

// Takes `(port, host)`, `(path)` or `(options)`, moves the service's port, and gives the address.
function address(given) {
  const args = Array.isArray(given[0]) ? given[0] : given;
  const [first, second] = args;
  const named = typeof second === "string" ? second : undefined;
  const options = first && typeof first === "object" ? first : { port: first, host: named };
  const host = options.path || options.host || "localhost";
  const isLocal = ["localhost", "127.0.0.1", "0.0.0.0", "::", "::1"].includes(host);
  if (!newPort || !isLocal || String(options.port) !== oldPort) {
    return `${host}:${Number(options.port) || 0}`;
  }
  args[0] = options === first ? { ...first, port: Number(newPort) } : Number(newPort);
  return `${host}:${newPort}`;
}

watchFiles(["readFile", "createReadStream", "copyFile"], ([file]) => notePath("read", file));
watchFiles(["writeFile", "appendFile", "createWriteStream"], ([file]) => notePath("write", file));
watchFiles(["open"], ([file, flags]) => {
  const creates = typeof flags === "string" && /[wa]/.test(flags);
  notePath(creates ? "write" : "read", file);
});
watchFiles(["exists", "stat", "access"], ([file]) => notePath("miss", file));
watchFiles(["readdir", "opendir"], ([folder]) => notePath("list", folder));
watch(net.Server.prototype, ["listen"], (args) => note("listen", address(args)));
watch(net.Socket.prototype, ["connect"], (args) => {
  const peer = address(args);
  const isForTraces = (process.env.OTEL_EXPORTER_OTLP_ENDPOINT || "").endsWith(`//${peer}`);
  if (!isForTraces) note("connect", peer);
});
watch(childProcess.ChildProcess.prototype, ["spawn"], ([{ file }]) => note("unseen", file));
watch(childProcess, ["spawnSync", "execSync", "execFileSync"], ([command]) => {
  note("unseen", String(command).split(" ")[0]);
});
modules.syncBuiltinESMExports();
// Newer versions load modules without going through `fs`.
modules.registerHooks?.({
  load(url, context, next) {
    if (url.startsWith("file:")) notePath("read", url);
    return next(url, context);
  },
});
note("start", `node program ${process.ppid}`);
