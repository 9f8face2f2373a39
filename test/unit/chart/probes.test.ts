import { AllowList } from "../../../src/engine/probes/allow-list.ts";
import { render } from "./support.ts";

const allow = [
  "*.example.com:5432",
  "api.example.com",
  "10.20.0.0/16:6379",
  "192.0.2.7",
  "[2001:db8::1]:443",
  "2001:db8::1",
  "fd00::/8:80",
];
const peers = [{ ipBlock: { cidr: "10.0.0.0/28" } }];

test.each([{}, { probes: null }])("with %j the gate may probe nothing", (values) => {
  expect(render(values).container.args.join(" ")).not.toContain("--probe-allow");
});

test("the allow-list reaches the gate, why and audit, and the NetworkPolicy", () => {
  const networkPolicy = { enabled: true, webhookFrom: peers, apiServers: peers };
  const { find, container } = render({ probes: { allow }, networkPolicy });
  expect(() => new AllowList(allow)).not.toThrow();
  expect(container.args).toEqual(expect.arrayContaining(allow.map((line) => `--probe-allow=${line}`)));
  expect(find("ValidatingWebhookConfiguration").metadata.annotations["kubeneeds.io/probes-allow"]).toBe(
    allow.join(","),
  );
  const rule = (port?: number, cidr?: string) => ({
    ports: [{ protocol: "TCP", port }],
    to: cidr && [{ ipBlock: { cidr } }],
  });
  expect(find("NetworkPolicy").spec.policyTypes).toEqual(["Ingress", "Egress"]);
  expect(find("NetworkPolicy").spec.egress).toEqual([
    { to: peers },
    { ports: ["UDP", "TCP"].map((protocol) => ({ port: 53, protocol })) },
    rule(5432),
    rule(),
    rule(6379, "10.20.0.0/16"),
    rule(undefined, "192.0.2.7/32"),
    rule(443, "2001:db8::1/128"),
    rule(undefined, "2001:db8::1/128"),
    rule(80, "fd00::/8"),
  ]);
});

test("the chart and the gate refuse the same lines", () => {
  const bad = [
    "",
    "*",
    "*.1",
    "a.*.com",
    "10.0.0",
    "10.0.0.256",
    "10.0.0.0/33",
    "::/129",
    "db:0",
    "db:65536",
    "https://db",
    "a,b",
  ];
  let message = "";
  try {
    render({ probes: { allow: bad } });
  } catch (error) {
    message = String(error);
  }
  for (const line of bad) {
    expect(message).toContain(`probes.allow: "${line}" is not HOST[:PORT]`);
    expect(() => new AllowList([line])).toThrow(`"${line}" is not HOST[:PORT]`);
  }
});

test("https probes can trust a private CA", () => {
  const { pod, container } = render({ probes: { caSecretName: "corp" }, clientCertificate: { caSecretName: "api" } });
  expect(pod.volumes.map(({ secret }) => secret.secretName)).toEqual(["api", "corp"]);
  expect(container.env).toContainEqual({
    name: "NODE_EXTRA_CA_CERTS",
    value: `${container.volumeMounts[1].mountPath}/ca.crt`,
  });
});
