// Runs the web worker of Perfetto's UI, which is its trace processor, on standard input and output.
const fs = require("node:fs");
const path = require("node:path");
const url = require("node:url");
const v8 = require("node:v8");
const vm = require("node:vm");

// Node 22 has half of this feature, which makes the worker choose a build that it cannot run.
v8.setFlagsFromString("--no-experimental-wasm-memory64");

const bundle = process.argv[2];

class XMLHttpRequest {
  open(_method, name) {
    this.response = fs.readFileSync(path.join(path.dirname(bundle), name));
  }
  send() {}
}

const worker = { WorkerGlobalScope: class {}, location: url.pathToFileURL(bundle), XMLHttpRequest };
Object.assign(worker, { URL, TextDecoder, Uint8Array, performance, setTimeout });
worker.console = new console.Console(process.stderr);
worker.crypto = require("node:crypto").webcrypto;
worker.self = worker;
vm.runInNewContext(fs.readFileSync(bundle, "utf8"), worker, { filename: "engine" });

const port = { postMessage: (reply) => process.stdout.write(reply) };
worker.onmessage({ data: port });
process.stdin.on("data", (data) => port.onmessage({ data }));
