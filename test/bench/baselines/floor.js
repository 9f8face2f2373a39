// The least that any Node webhook does: parse the review, and admit it.
import https from "node:https";

process.on("disconnect", () => process.exit());
process.once("message", ({ cert, key }) => {
  const server = https.createServer({ cert, key }, (request, response) => {
    const chunks = [];
    request.on("data", (chunk) => chunks.push(chunk));
    request.on("end", () => {
      const { uid } = JSON.parse(Buffer.concat(chunks).toString()).request;
      const body = JSON.stringify({
        apiVersion: "admission.k8s.io/v1",
        kind: "AdmissionReview",
        response: { uid, allowed: true },
      });
      response
        .writeHead(200, { "content-type": "application/json", "content-length": Buffer.byteLength(body) })
        .end(body);
    });
  });
  server.listen(0, "127.0.0.1", () => process.send(`127.0.0.1:${server.address().port}`));
});
