// Usage: proxy.js URL, with TOKEN set. Adds the token for a client that cannot, and passes all else on unchanged.
import { createServer, request } from "node:http";

const room = new URL(process.argv[2]);

const server = createServer((incoming, outgoing) => {
  const headers = [...incoming.rawHeaders, "Authorization", `Bearer ${process.env.TOKEN}`];
  const target = { host: room.hostname, port: room.port, method: incoming.method, path: incoming.url, headers };
  const forwarded = request(target, (reply) => reply.pipe(outgoing.writeHead(reply.statusCode, reply.rawHeaders)));
  incoming.pipe(forwarded.on("error", () => outgoing.destroy()));
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}${room.pathname}`));
