// A bare paged list: it reads these collections side by side, parses each page and keeps nothing.
import https from "node:https";
import { json } from "node:stream/consumers";

process.once("message", async ({ server, ca, token, paths }) => {
  process.send("started");
  const options = { agent: new https.Agent({ keepAlive: true, ca }), headers: { authorization: `Bearer ${token}` } };
  async function list(path) {
    let next = "";
    do {
      const url = `${server}${path}?limit=250&continue=${encodeURIComponent(next)}`;
      const page = await json(await new Promise((resolve) => https.get(url, options, resolve)));
      if (!page.items) throw new Error(page.message);
      next = page.metadata.continue;
    } while (next);
  }
  await Promise.all(paths.map(list));
  process.exit();
});
