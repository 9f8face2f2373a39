import { digest } from "../../../src/util/digest.ts";
import { shippedCrds } from "../../../src/kube/shipped-crds.ts";

const crds = shippedCrds().map(Object);

function undescribed({ properties = {}, items }, path) {
  const fields = Object.entries(properties).flatMap(([key, field]) => [
    ...(Object(field).description ? [] : [`${path}.${key}`]),
    ...undescribed(Object(field), `${path}.${key}`),
  ]);
  return items ? [...fields, ...undescribed(items, path)] : fields;
}

test.each(crds)("kubectl explain has words for every field of $metadata.name", ({ spec }) => {
  expect(undescribed(spec.versions[0].schema.openAPIV3Schema, spec.names.kind)).toEqual([]);
});

test("a CRD that changes gets a higher schema-revision, or no running cluster would receive the change", () => {
  const stamps = crds.map(
    ({ metadata, spec }) =>
      `${spec.names.kind} ${metadata.annotations["kubeneeds.io/schema-revision"]} ${digest(spec)}`,
  );
  expect(stamps).toEqual([
    "NeedSet 1 28b6ecf8ac53",
    "NeedsPolicy 3 3785ca7bbcf5",
    "NeedsStatus 4 355c298ffae6",
    "ReadinessRule 1 e9b880908e7e",
  ]);
});
