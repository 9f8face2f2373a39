import { render } from "./support.ts";

const webhookFrom = [{ ipBlock: { cidr: "10.0.0.0/28" } }];

test("both remedies are off by default", () => {
  const { find, pod, container } = render();
  expect([find("NetworkPolicy"), pod.volumes]).toEqual([undefined, undefined]);
  expect(container.args.join(" ")).not.toContain("--client-");
});

test("the NetworkPolicy covers the gate's pods and their ports, and leaves ops open", () => {
  const { find } = render({ networkPolicy: { enabled: true, webhookFrom }, ports: { webhook: 10250, ops: 9090 } });
  expect(find("NetworkPolicy").spec).toEqual({
    podSelector: find("Deployment").spec.selector,
    policyTypes: ["Ingress"],
    ingress: [
      { ports: [{ port: 10250, protocol: "TCP" }], from: webhookFrom },
      { ports: [{ port: 9090, protocol: "TCP" }] },
    ],
  });
});

test.each([
  [{ networkPolicy: { enabled: true } }, "needs networkPolicy.webhookFrom"],
  [{ networkPolicy: { enabled: true, webhookFrom }, hostNetwork: true }, "with hostNetwork"],
  [{ networkPolicy: { enabled: true, webhookFrom: [{}] } }, "webhookFrom"],
  [{ networkPolicy: { enabled: true, webhookFrom: [{ cidr: "10.0.0.0/28" }] } }, "cidr"],
  [{ clientCertificate: { commonName: "api" } }, "needs clientCertificate.caSecretName"],
])("%j fails rendering", (values, reason) => {
  expect(() => render(values)).toThrow(reason);
});

test("only the CA's certificate is mounted, and the name stays text", () => {
  const { pod, container } = render({ clientCertificate: { caSecretName: "123", commonName: "api: $(POD_IP) #1" } });
  expect(pod.volumes[0].secret).toEqual({ secretName: "123", items: [{ key: "ca.crt", path: "ca.crt" }] });
  expect(container.args).toContain(`--client-ca=${container.volumeMounts[0].mountPath}/ca.crt`);
  expect(container.args).toContain("--client-name=api: $$(POD_IP) #1");
});
