// Usage: consenting.js COMMAND... Runs a program, and gives consent at each authorization link that it prints.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { consent } from "./consent.js";

const child = spawn(process.argv[2], process.argv.slice(3), { stdio: ["ignore", "pipe", "inherit"] });
child.on("exit", (code) => {
  process.exitCode = code ?? 1;
});
process.on("exit", () => child.kill());
for await (const line of createInterface({ input: child.stdout })) {
  console.log(line);
  if (/^http:\/\/127\.0\.0\.1:\d+\/oauth\/authorize\?/.test(line)) await consent(line, "dot");
}
