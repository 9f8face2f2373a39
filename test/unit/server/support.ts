import { WebhookServer, type WebhookOptions } from "../../../src/server/webhooks.ts";
import { poster } from "../../cluster/support/reviews.ts";
import { listen } from "../../sandbox/network.ts";
import { fresh, HOST, recordingLog } from "../tls/support.ts";

let credentials: ReturnType<typeof fresh> | undefined;

/** The real HTTPS side on a loopback port, in front of any judge. */
export async function serve(judge: WebhookOptions["judge"]) {
  const { files } = await (credentials ??= fresh());
  const outcomes: string[] = [];
  const observe = (_: string, outcome: string) => void outcomes.push(outcome);
  const webhooks = new WebhookServer({ judge, observe, timeoutSeconds: 25, log: recordingLog() });
  webhooks.server.setSecureContext({ cert: files["tls.crt"], key: files["tls.key"] });
  const port = await listen(webhooks.server, "127.0.0.1");
  const post = poster(`127.0.0.1:${port}`, { ca: files["ca.crt"]!, servername: HOST });
  const close = () => [post.close(), webhooks.server.close().closeAllConnections()];
  return { webhooks, post, outcomes, close };
}
