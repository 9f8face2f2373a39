# Like many operators, this one makes its own certificate, writes it into its webhook configurations, and is slow to start.
apiVersion: v1
kind: ServiceAccount
metadata: { name: greeter, namespace: greeter }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: greeter }
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [greeter]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: greeter }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: greeter }
subjects:
  - { kind: ServiceAccount, name: greeter, namespace: greeter }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: greeter, namespace: greeter }
data:
  main.mjs: |
    import { readFileSync } from "node:fs";
    import { createServer } from "node:https";
    import { json } from "node:stream/consumers";
    import { setTimeout } from "node:timers/promises";
    import { selfSigned } from "./certificate.mjs";

    const account = (file) => readFileSync(`/var/run/secrets/kubernetes.io/serviceaccount/${file}`, "utf8");
    const { key, cert } = selfSigned(`greeter.${account("namespace")}.svc`);
    await setTimeout(4000);

    for (const type of ["mutating", "validating"]) {
      const path = `apis/admissionregistration.k8s.io/v1/${type}webhookconfigurations/greeter`;
      const response = await fetch(`https://kubernetes.default.svc/${path}`, {
        method: "PATCH",
        headers: { authorization: `Bearer ${account("token")}`, "content-type": "application/json-patch+json" },
        body: JSON.stringify([{ op: "add", path: "/webhooks/0/clientConfig/caBundle", value: btoa(cert) }]),
      });
      if (!response.ok) throw new Error(await response.text());
    }

    const mutate = ({ spec }) => {
      const patch = spec ? [{ op: "add", path: "/spec/text", value: `Hello, ${spec.to}` }] : [];
      return { allowed: true, patchType: "JSONPatch", patch: Buffer.from(JSON.stringify(patch)).toString("base64") };
    };
    const validate = ({ spec }) =>
      spec?.to ? { allowed: true } : { allowed: false, status: { message: "spec.to is required" } };

    createServer({ key, cert }, async (call, answer) => {
      const { apiVersion, kind, request } = await json(call);
      const verdict = (call.url.startsWith("/mutate") ? mutate : validate)(request.object);
      answer.setHeader("content-type", "application/json");
      answer.end(JSON.stringify({ apiVersion, kind, response: { uid: request.uid, ...verdict } }));
    }).listen(8443);
  certificate.mjs: |
    // Node.js cannot issue a certificate, and this example installs no package, so it writes the few bytes of DER itself.
    import { generateKeyPairSync, sign, X509Certificate } from "node:crypto";

    const hex = (text) => Buffer.from(text, "hex");
    function der(tag, ...parts) {
      const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
      const size = body.length;
      const length = size < 128 ? [size] : size < 256 ? [0x81, size] : [0x82, size >> 8, size & 255];
      return Buffer.concat([Buffer.from([tag, ...length]), body]);
    }
    const sequence = (...parts) => der(0x30, ...parts);

    export function selfSigned(host) {
      const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
      const [version3, serial, ecdsaWithSha256] = ["a003020102", "020101", "300a06082a8648ce3d040302"].map(hex);
      const name = sequence(der(0x31, sequence(hex("0603550403"), der(0x0c, "greeter"))));
      const validity = sequence(der(0x17, "200101000000Z"), der(0x17, "491231235959Z"));
      const altName = der(0xa3, sequence(sequence(hex("0603551d11"), der(0x04, sequence(der(0x82, host))))));
      const subjectKey = publicKey.export({ type: "spki", format: "der" });
      const body = sequence(version3, serial, ecdsaWithSha256, name, validity, name, subjectKey, altName);
      const signed = sequence(body, ecdsaWithSha256, der(0x03, [0], sign("sha256", body, privateKey)));
      return { key: privateKey.export({ type: "pkcs8", format: "pem" }), cert: new X509Certificate(signed).toString() };
    }
---
apiVersion: v1
kind: Service
metadata: { name: greeter, namespace: greeter }
spec:
  selector: { app: greeter }
  ports: [{ port: 443, targetPort: 8443 }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: greeter, namespace: greeter }
spec:
  strategy: { type: Recreate }
  selector:
    matchLabels: { app: greeter }
  template:
    metadata:
      labels: { app: greeter }
    spec:
      serviceAccountName: greeter
      terminationGracePeriodSeconds: 1
      containers:
        - name: operator
          image: node:24
          command: [node, /app/main.mjs]
          env:
            - { name: NODE_EXTRA_CA_CERTS, value: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt }
          readinessProbe:
            tcpSocket: { port: 8443 }
            periodSeconds: 1
          volumeMounts: [{ name: app, mountPath: /app }]
      volumes:
        - name: app
          configMap: { name: greeter }
