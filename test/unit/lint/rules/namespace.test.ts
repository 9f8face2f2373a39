import { ours, testRule, waiting } from "../support.ts";

const issuer = { apiVersion: "acme.io/v1", kind: "ClusterIssuer", metadata: { name: "ca" } };

testRule("namespace", {
  errors: [
    ["service/db: clusterissuer/ca is cluster-scoped", [waiting("service/db", issuer)]],
    ["must name its namespace with -n", [ours("NeedSet", "s", { needs: ["cm/a"] }), waiting("needset/s", issuer)]],
  ],
  clean: [
    ["a need with -n", [waiting("service/db -n data", issuer)]],
    ["cluster-scoped needs", [waiting("crd/a.acme.io, validatingwebhookconfiguration/v", issuer)]],
    ["a policy, whose needs mean each covered namespace", [ours("NeedsPolicy", "p", { needs: ["cm/a"] })]],
  ],
});
