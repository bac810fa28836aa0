// An HTTP service that shuts down properly: after SIGTERM it serves on while its endpoint is withdrawn, as a
// preStop sleep would have it, and then finishes the requests that it has.
import { createServer } from "node:http";

const [port, lingerMs] = process.argv.slice(2).map(Number);
const server = createServer((_, response) => response.end(process.env.POD_NAME));
server.listen(port, process.env.POD_ADDRESS);
process.on("SIGTERM", () => setTimeout(() => server.close(), lingerMs));
