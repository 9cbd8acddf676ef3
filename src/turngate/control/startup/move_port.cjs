// Runs first in each Node process of the base commit's agent.
// The workspace's service has the port, so the base's takes another, however it is set.
"use strict";

const net = require("net");

const { TURNGATE_CONTROL_OLD_PORT: oldPort, TURNGATE_CONTROL_NEW_PORT: newPort } = process.env;
const thisMachine = ["localhost", "127.0.0.1", "0.0.0.0", "::", "::1"];

// The method takes `(port, host)` or `(options)`. Node itself passes them in one array.
function movePort(owner, method) {
  const original = owner[method];
  owner[method] = function (...given) {
    const args = Array.isArray(given[0]) ? given[0] : given;
    const [first, second] = args;
    const host = typeof second === "string" ? second : undefined;
    const options = first && typeof first === "object" ? first : { port: first, host };
    if (String(options.port) === oldPort && thisMachine.includes(options.host || "localhost")) {
      args[0] = options === first ? { ...first, port: Number(newPort) } : Number(newPort);
    }
    return original.apply(this, given);
  };
}

if (newPort) {
  movePort(net.Server.prototype, "listen");
  movePort(net.Socket.prototype, "connect");
}
